# shellcheck shell=bash
cmake -B ../objects -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR="${libdir#/usr/}" \
  -DBUILD_SHARED_LIBS="$SHARED" -DBUILD_TESTING=no "${flags[@]}"
make -C ../objects install
