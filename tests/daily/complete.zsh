# Usage: zsh -f complete.zsh DIRECTORY LINE
# Sends LINE and a tab to an interactive zsh that loads completions from DIRECTORY, and prints the completed line.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'print_buffer() { print -r -- "<$BUFFER>" DONE; }; zle -N print_buffer; bindkey "^X" print_buffer; print READY$((1 + 1))'
zpty -r shell output '*READY2*'
zpty -w -n shell "$2"$'\t\C-x'
zpty -r shell output '*> DONE*'
print -r -- ${${output##*<}%>*}
zpty -d shell
