# bash completion for hwassay. It reads --help, so it always matches the installed version.
# shellcheck shell=bash

_hwassay_words() {
	local program=$1 command=$2 current=$3 previous=$4
	if [[ $COMP_CWORD == 1 || $command == help ]]; then
		"$program" --help | sed -n 's/^  \([a-z]*\)  *[A-Z].*/\1/p'
	elif [[ $command == as ]]; then
		[[ $COMP_CWORD != 2 ]] || "$program" as --help | sed -n 's/,//g; s/^Tools: //p'
	elif [[ $previous == --format ]]; then
		echo table json csv html prom md folded pprof speedscope
	elif [[ $previous == -d || $previous == --device ]]; then
		echo cpu gpu all
	elif [[ $current == -* ]]; then
		"$program" "$command" --usage | grep -oE -- '--[a-z][a-z0-9-]*'
	elif [[ $previous == "$command" ]]; then
		"$program" "$command" --help | sed -nE -e 's/^  ([a-z]+)( \[[A-Z]+\])?   *[a-zA-Z].*/\1/p' \
			-e 's/^(Usage|  or): +hwassay [a-z]+ \[OPTION...\] ([a-z]+).*/\2/p'
	fi
}

_hwassay() {
	local current=$2 previous=$3 i
	COMPREPLY=()
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			if declare -F _command_offset >/dev/null; then
				_command_offset $((i + 1))
			fi
			return
		fi
	done
	# bash splits --format=csv into three words.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	mapfile -t COMPREPLY < <(compgen -W \
		"$(_hwassay_words "$1" "${COMP_WORDS[1]}" "$current" "$previous" 2>/dev/null)" -- "$current")
}

complete -o default -o bashdefault -F _hwassay hwassay
