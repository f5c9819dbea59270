# shellcheck shell=bash
cp -R /src/libc/. "$out"
chmod -R u+w "$out"
python3 -B /src/generator/main.py --profile "$PROFILE" --source /src/glibc --sysroot "$out"
