#!/bin/sh
# Usage: page.sh BUILD <TEMPLATE
# Copies a manual page's template, and fills in these lines from the programs in BUILD:
#   @help PROGRAM       its synopsis and description, from --help
#   @commands PROGRAM   the --help of each command that its own --help lists
#   @table NAME         a reference that is written from a table in the code
set -eu
build=$1
here=$(dirname "$0")

# Takes the text as an argument, so that the failure of what made it is not lost in a pipe.
convert() {
	printf '%s\n' "$text" | awk -f "$here/roff.awk" -f "$here/$1.awk" -v command="${2-}"
}

while IFS= read -r line; do
	name=${line#* }
	case $line in
	'@help '*)
		text=$("$build/$name" --help)
		convert help
		;;
	'@commands '*)
		for command in $("$build/$name" --help | awk '/^  [a-z]/ && !seen[$1]++ { print $1 }'); do
			text=$("$build/$name" "$command" --help)
			convert help "$command"
		done
		;;
	'@table '*)
		text=$(printf '<!-- generated: %s -->\n<!-- end -->\n' "$name" | "$build/tools/refresh-page")
		convert table
		;;
	*) printf '%s\n' "$line" ;;
	esac
done
