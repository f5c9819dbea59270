# shellcheck shell=bash
mapfile -t extra_flags < <(printf %s "$CONFIGURE_FLAGS")
# Per-function sections let --gc-sections drop the code that firmware does not call.
# -ffile-prefix-map keeps sandbox paths out of __FILE__, and so out of users' programs.
"$CONFIG_SHELL" /src/newlib/configure --build="$BUILD" --host="$BUILD" --target="$TARGET" --prefix=/usr \
  --disable-{multilib,nls,dependency-tracking} "${extra_flags[@]}" MAKEINFO=true \
  CFLAGS_FOR_TARGET="$OPTIMISE -ffunction-sections -fdata-sections -ffile-prefix-map=/src/= -ffile-prefix-map=/build/="
make -s MAKEINFO=true all-target-{newlib,libgloss}
make -s MAKEINFO=true DESTDIR=/build/staged install-target-{newlib,libgloss}
cd "staged/usr/$TARGET" || exit
# libstdc++ references getentropy, which librdimon does not define. Add libnosys's ENOSYS stub.
if [[ -e lib/librdimon.a ]]; then
  "$TARGET-ar" x lib/libnosys.a getentropy.o
  "$TARGET-ar" rs lib/librdimon.a getentropy.o
fi
