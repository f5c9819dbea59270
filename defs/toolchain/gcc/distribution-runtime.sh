# shellcheck shell=bash
# Installs a distribution's own libgcc, libstdc++ and other GCC libraries where the cross compiler searches.
library_directory=$out/lib/gcc/$TARGET/$GCC_VERSION
include_directory=$out/$TARGET/include/c++/$GCC_VERSION
major_version=${GCC_VERSION%%.*}
packaged_directory=$(echo /target/usr/lib/gcc/*/"$major_version")
mkdir -p "$library_directory/include" "$include_directory"

for file in "$packaged_directory"/*.{a,o,so}; do
  if [[ -L $file && $file == *.so ]]; then
    # ld searches the sysroot for the shared library.
    echo "INPUT ( $(basename "$(readlink "$file")") )" > "$library_directory/${file##*/}"
  elif [[ -f $file ]]; then
    cp "$file" "$library_directory"
  fi
done
# The driver reads this file for -fopenmp. Distributions package it with their compiler.
echo '*link_gomp: -lgomp %{static: -ldl }' > "$library_directory/libgomp.spec"
# The package also has the compiler's own headers.
for header in "$packaged_directory"/include/{acc_prof.h,gcov.h,omp.h,openacc.h,quadmath*.h,sanitizer,unwind*.h}; do
  if [[ -e $header && ! -e /src/compiler/lib/gcc/$TARGET/$GCC_VERSION/include/${header##*/} ]]; then cp -R "$header" "$library_directory/include"; fi
done
cp -R --no-preserve=mode "/target/usr/include/c++/$major_version/." "$include_directory"
cp -R "/target/usr/include/$MULTIARCH/c++/$major_version" "$include_directory/$TARGET"
