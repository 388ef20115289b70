# What the converters share.

# Plain text as roff, where a bare - or ' would be typeset, and could not be pasted into a shell.
function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/\^/, "\\(ha", text)
	gsub(/~/, "\\(ti", text)
	return text ~ /^\./ ? "\\&" text : text
}

function bold(text) {
	return "\\fB" escape(text) "\\fR"
}

function trim(text) {
	gsub(/^ +| +$/, "", text)
	return text
}
