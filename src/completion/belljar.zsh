#compdef belljar
# Completion of belljar for zsh. It learns the subcommands and options from belljar's --help.

_belljar_stages() {
	local -a stages config
	(( $+opt_args[--config] )) && config=(--config ${(Q)opt_args[--config]})
	stages=(${(f)"$($program stage --list $config 2>/dev/null)"})
	_wanted stages expl stage compadd -a stages
}

# Fills `specs` from the lines of `help`. An option's choices, if any, are on the line after it.
_belljar_options() {
	local line action
	local -a match mbegin mend
	for line in $help; do
		if [[ $line == (#b)'  '(--[a-z-]##)'  '\ #(*) ]]; then
			specs+=("${match[1]}[${match[2]//(#m)[][:]/\\$MATCH}]")
		elif [[ $line == (#b)'  '(--[a-z-]##)' '([^ ]##)\ ##(*) ]]; then
			case $match[2] in
			PATH | FILE | GLOB) action=_files ;;
			DIR) action='_files -/' ;;
			NAME*) action="_parameters -g '*export*'" ;;
			*) action=' ' ;;
			esac
			match=("${(@)match//(#m)[][:]/\\$MATCH}")
			specs+=("*${match[1]}=[${match[3]}]:${match[2]}:$action")
		elif [[ $line == '   '* ]]; then
			specs[-1]="${specs[-1]%:*}:(${${${line## #}/ \(default\)}//,})"
		fi
	done
}

_belljar() {
	setopt local_options extended_glob
	local program=${${(Q)words[1]}/#\~/$HOME} subcommand=run expl MATCH MBEGIN MEND
	local -a specs names help
	local -A opt_args
	local -i dashes

	whence -p -- $program >/dev/null || program=belljar
	if [[ $words[2] != -* ]]; then
		if (( CURRENT == 2 )); then
			help=(${(f)"$($program --help 2>/dev/null)"})
			names=(${${${(M)help:#  [a-z]*}#  }/ ##/:})
			_describe subcommand names
			return
		fi
		subcommand=$words[2]
		shift words
		(( CURRENT-- ))
	fi

	dashes=${words[(i)--]}
	if (( dashes < CURRENT )); then
		shift $dashes words
		(( CURRENT -= dashes ))
		if [[ $subcommand == stage ]]; then
			_files
		else
			_normal
		fi
		return
	fi

	help=(${(f)"$($program $subcommand --help 2>/dev/null)"})
	_belljar_options
	case $help[1] in
	*NAME*) specs+=('*:stage:_belljar_stages') ;;
	*COMMAND*) specs+=('(-):command:_command_names -e' '*::argument:_normal') ;;
	*FILE) specs+=(':file:_files') ;;
	esac
	_arguments $specs
}

_belljar "$@"
