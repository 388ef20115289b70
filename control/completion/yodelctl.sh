# shellcheck shell=bash
# Bash completion for yodelctl. The build appends _yodelctl_describe from the table of commands,
# which adds what a command takes to the variables below.

_yodelctl() {
	local commands options='-s --json --help --version' command='' awaited='' position=0
	local word current=$2
	local -a choices=()
	local -A values=([-s]=file)

	_yodelctl_describe ''
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $awaited ]]; then
			# Bash makes words of the = in --for=1h and of the @ in -s @name.
			[[ $word == [=@] ]] || awaited=''
		elif [[ $word == -?* ]]; then
			awaited=${values[$word]-}
		elif [[ $command ]]; then
			position=$((position + 1))
		else
			command=$word
			_yodelctl_describe "$command"
		fi
	done
	[[ $command != help ]] || choices=("$commands")

	COMPREPLY=()
	if [[ $awaited == file ]]; then
		compopt -o default
	elif [[ $awaited ]]; then
		return
	elif [[ $current == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
	elif [[ $command ]]; then
		mapfile -t COMPREPLY < <(compgen -W "${choices[position]-}" -- "$current")
	else
		mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
	fi
}

complete -F _yodelctl yodelctl
