# Turns a program's --help into roff; with `command` set, that command's, as a subsection.

function synopsis(text) {
	print bold(trim(text)) "\n.br"
}

NR == 1 {
	print command ? ".SS " escape(command) : ".SH SYNOPSIS"
	sub(/^Usage:/, "")
	synopsis($0)
	in_usage = 1
	next
}

in_usage && /^ / { synopsis($0); next }
in_usage { in_usage = 0; wants_paragraph = 1; if (!command) print ".SH DESCRIPTION" }
/^$/ { wants_paragraph = 1; next }

# A term's text is two spaces after it, or deeply indented below it.
/^        / { print escape(trim($0)); next }
/^ / {
	entry = trim($0)
	# yodel lines up its commands' arguments with a second space.
	gsub(/  URL/, " URL", entry)
	gap = index(entry, "  ")
	print ".TP\n" bold(gap ? substr(entry, 1, gap - 1) : entry)
	if (gap)
		print escape(trim(substr(entry, gap)))
	wants_paragraph = 1
	next
}

{
	print (wants_paragraph ? ".PP\n" : "") escape($0)
	wants_paragraph = 0
}
