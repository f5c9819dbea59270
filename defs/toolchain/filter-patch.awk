# Copies a patch, without its sections for files that the archive omits, and writes the paths that it names to
# `paths_file`. `omitted` has one path prefix per line.

function read_path(field) {
  sub(/\r$/, "", field)
  sub(/^[^\/]*\//, "", field)
  print field > paths_file
  is_omitted = 0
  for (i in prefixes) if (index(field, prefixes[i]) == 1) is_omitted = 1
}

function count_lines(range) { return split(range, parts, ",") == 2 ? parts[2] + 0 : 1 }

BEGIN { split(omitted, prefixes, "\n") }
NR == 1 { sub(/^\357\273\277/, "") }

# Inside a hunk, a line that looks like a header is content.
old_lines > 0 || new_lines > 0 {
  if (!/^[+\\]/) old_lines--
  if (!/^[-\\]/) new_lines--
  if (!is_omitted) print
  next
}
/^@@ -/ { old_lines = count_lines($2); new_lines = count_lines($3) }
/^diff --git / { read_path($3) }
/^(---|\+\+\+|\*\*\*) [^ \t]*\// && $2 !~ /^\/dev\/null/ { read_path($2) }
!is_omitted
