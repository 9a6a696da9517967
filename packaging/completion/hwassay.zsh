#compdef hwassay
# zsh completion for hwassay. It reads --help, so it always matches the installed version.

local program=$words[1] dashes=$words[(i)--]
local -a choices

if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
	choices=(${(f)"$($program --help | sed -n 's/^  \([a-z]*\)  *\([A-Z].*\)/\1:\2/p')"})
	_describe command choices
elif [[ $words[2] == as ]] && (( CURRENT == 3 )); then
	compadd $($program as --help | sed -n 's/,//g; s/^Tools: //p')
elif (( dashes < CURRENT )); then
	shift $dashes words
	(( CURRENT -= dashes ))
	_normal
elif compset -P '--format=' || [[ $words[CURRENT-1] == --format ]]; then
	compadd table json csv html prom md folded pprof speedscope
elif compset -P '--device=' || [[ $words[CURRENT-1] == (-d|--device) ]]; then
	compadd cpu gpu all
elif [[ $PREFIX == -* && $PREFIX != *=* ]]; then
	compadd -- $($program $words[2] --usage 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]*')
else
	compset -P '--*='
	_files
fi
