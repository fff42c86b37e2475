# shellcheck shell=bash
# Completion of belljar for bash. It learns the subcommands and options from belljar's --help.

# Fails unless the option takes a value. Its choices, if any, are on the next line of the help.
_belljar_value() {
	local option=$'\n'"  $1 " rest=$'([^ ]+)[^\n]*(\n   +([^\n]*))?'
	[[ $help =~ "$option"$rest ]] || return
	words=${BASH_REMATCH[3]/ (default)/}
	words=${words//,/}
	case ${BASH_REMATCH[1]} in
	PATH | FILE | GLOB) kind=files ;;
	DIR) kind=folders ;;
	NAME*) kind=variables ;;
	*) kind=words ;;
	esac
}

# Not compgen -W, which would run what a hostile belljar.ini puts in a stage's name.
_belljar_stages() {
	local name
	while IFS= read -r name; do
		if [[ $name == "$current"* ]]; then
			printf '%q\n' "$name"
		fi
	done < <("$program" stage --list "${config[@]}" 2>/dev/null)
}

_belljar_offer() {
	case $kind in
	files | folders | arguments) compopt -o filenames 2>/dev/null ;;
	esac
	mapfile -t COMPREPLY < <(
		case $kind in
		words) compgen -W "$words" -- "$current" ;;
		files | arguments) compgen -f -- "$current" ;;
		folders) compgen -d -- "$current" ;;
		variables) compgen -e -- "$current" ;;
		command) compgen -c -- "$current" ;;
		stages) _belljar_stages ;;
		esac
	)
}

# The word at $1 starts a command, which bash-completion knows how to complete.
_belljar_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
		return
	fi
	kind=arguments
	((COMP_CWORD == $1)) && kind='command'
	_belljar_offer
}

_belljar() {
	local current=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]/#\~/$HOME}
	local at=1 subcommand=run option='' config=() help operands kind words word

	type -P -- "$program" >/dev/null || program=belljar
	if [[ ${COMP_WORDS[1]} != -* ]]; then
		subcommand=${COMP_WORDS[1]} at=2
	fi
	help=$("$program" "$subcommand" --help 2>/dev/null)
	case ${help%%$'\n'*} in
	*NAME*) operands=stages ;;
	*COMMAND*) operands='command' ;;
	*FILE) operands=files ;;
	esac

	# Readline splits words at "=" and ":", so a value may be several of them.
	for (( ; at < COMP_CWORD; at++)); do
		word=${COMP_WORDS[at]}
		if [[ $word == [=:] ]]; then
			option=${option:-more}
		elif [[ $option ]]; then
			[[ $option == --config ]] && config=(--config "$word")
			option=
		elif [[ $word == -- && $subcommand == stage ]]; then
			kind=arguments
			_belljar_offer
			return
		elif [[ $word == -- ]]; then
			_belljar_command $((at + 1))
			return
		elif _belljar_value "$word"; then
			option=$word
		elif [[ $word != -* && $operands == command ]]; then
			_belljar_command "$at"
			return
		fi
	done

	if ((at > COMP_CWORD)); then
		kind=words words=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
	elif [[ $option ]]; then
		current=${current#=}
		_belljar_value "$option" || kind=none
	elif [[ $current == -* ]]; then
		kind=words words=$(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help")
	else
		kind=$operands
	fi
	_belljar_offer
}

complete -F _belljar belljar
