# shellcheck shell=bash
# Build in a writable copy: musl's Makefile appends to a copied source file, which inherits the source's mode.
cp -R --preserve=timestamps /src/musl/. .
chmod -R u+w .
