# shellcheck shell=bash disable=SC2034 # used by the build system's script, which is appended to this one
# shellcheck source=/dev/null
. /tools/share/tcstore/env.sh
mapfile -t flags < <(printf %s "$FLAGS")
sysroot=/tools/$TARGET/sysroot
export DESTDIR=$out/$TARGET/sysroot
# Install into libc's directory, which the target's dynamic loader searches.
libc=$(find "$sysroot/usr" -name libc.a -print -quit)
libdir=$(dirname "${libc:-$sysroot/usr/lib/libc.a}")
libdir=${libdir#"$sysroot"}
# Some packages write to their source directory. Preserve timestamps, so that make does not rerun autoconf.
cp -R --preserve=timestamps /src/source source
chmod -R u+w source
cd source || exit

make_relocatable() {
  cd "$DESTDIR" || exit
  # A sysroot needs no manuals, and libtool archives would refer to the build machine's /usr.
  rm -rf usr/share/{doc,info,man}
  find . -name '*.la' -delete
  if [[ $libdir != /usr/lib && -d .$libdir/pkgconfig ]]; then
    mkdir -p usr/lib/pkgconfig
    mv ".$libdir"/pkgconfig/* usr/lib/pkgconfig
    rmdir ".$libdir/pkgconfig"
  fi
  # Remove the sandbox's sysroot path, which is invalid wherever the toolchain is used.
  find . -type f \( -name '*.pc' -o -name '*-config' \) -exec sed -i "s|$sysroot||g" {} +
  # CMake does not prefix absolute paths with the sysroot.
  find . -type f -name '*.cmake' -exec sed -Ei "s,$sysroot,\${CMAKE_SYSROOT},g; s,\"(/usr[/\"]),\"\${CMAKE_SYSROOT}\1,g" {} +
  cp -R --no-preserve=mode /src/notice/. "$out"
}

