#!/bin/sh
# A uname whose output is the same on every machine.
selected_fields=
for option; do
  case $option in
    --all) option=-a ;;
    --kernel-name) option=-s ;;
    --nodename) option=-n ;;
    --kernel-release) option=-r ;;
    --kernel-version) option=-v ;;
    --machine) option=-m ;;
    --processor) option=-p ;;
    --hardware-platform) option=-i ;;
    --operating-system) option=-o ;;
  esac
  case $option in
    -*[!asnrvmpio]* | [!-]*) echo "uname: invalid option $option" >&2 && exit 1 ;;
    *a*) selected_fields=${selected_fields}snrvmo ;;
    *) selected_fields=$selected_fields$option ;;
  esac
done

output=
for field in s=Linux n=tcstore r=6.1.0 'v=#1' m=x86_64 p=unknown i=unknown o=GNU/Linux; do
  case ${selected_fields:-s} in *"${field%=*}"*) output="$output ${field#*=}" ;; esac
done
echo "${output# }"
