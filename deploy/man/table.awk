# Turns a reference in Markdown into roff. A row's first cell is its term and the last its text, and
# each cell between them follows under its column's name.

function prose(text,    parts, count, i, out) {
	gsub(/\001/, "|", text)
	count = split(trim(text), parts, "`")
	for (i = 1; i <= count; i++)
		out = out (i % 2 ? escape(parts[i]) : bold(parts[i]))
	return out
}

/^#/ { gsub(/^#+ |`/, ""); print ".SS " escape($0) }
!/^\|/ { has_columns = 0; next }
!has_columns { has_columns = split($0, columns, "|"); next }
/^\|-/ { next }

{
	gsub(/\\\|/, "\001")
	last = split($0, cells, "|") - 1
	print ".TP\n" prose(cells[2]) "\n" prose(cells[last]) "."
	for (i = 3; i < last; i++)
		if (trim(cells[i]) != "")
			print (i == 3 || trim(cells[3]) == "" && i == 4 ? ".br\n" : "") \
				trim(columns[i]) ": " prose(cells[i]) "."
}
