# shellcheck shell=bash
# Copies the copyright file of each package in /src.
for tree in /src/*; do
  package=${tree##*/}
  directory=$tree/usr/share/doc/$package
  # A package's documentation directory may be a symlink to that of a dependency, and so may that one.
  for _ in 1 2 3 4; do
    [[ -L $directory ]] || break
    owner=$(basename "$(readlink "$directory")")
    directory=/src/$owner/usr/share/doc/$owner
  done
  if [[ -f $directory/copyright ]]; then
    install -D -m 644 "$directory/copyright" "$out/share/licenses/$PREFIX$package/copyright"
  else
    echo "$package has no copyright file"
  fi
done
