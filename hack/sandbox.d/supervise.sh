# Runs one child at a time, and passes signals on to it.

child=
signalled=

pass_on() {
  signalled=$1
  [[ $child ]] || return 0
  if [[ $child_has_session ]]; then
    kill -s "$1" -- "-$child" 2>/dev/null || kill -s "$1" "$child" 2>/dev/null || true
  elif [[ $1 != INT ]]; then
    # The terminal has sent Ctrl-C to the child already, and gauntlet takes a second one as an order to hurry.
    kill -s "$1" "$child" 2>/dev/null || true
  fi
}

trap 'pass_on INT' INT
trap 'pass_on TERM' TERM
trap 'pass_on HUP' HUP

exit_if_signalled() {
  [[ -z $signalled ]] || exit $((128 + $(kill -l "$signalled")))
}

supervise() {
  local session=() status
  # A child that reads a terminal must stay in its foreground. Any other gets a group, so that a signal reaches all of it once.
  child_has_session=
  [[ -t 0 ]] || child_has_session=yes session=(setsid)
  # Bash starts a background job with no input, and with INT and QUIT ignored.
  env --default-signal=INT,QUIT setpriv --pdeathsig KILL "${session[@]}" "$@" <&0 {slot_lock}>&- {stdout}>&- &
  child=$!
  # A signal ends a wait early. The last wait gives the child's own status.
  while kill -0 $child; do wait $child || true; done 2>/dev/null
  wait $child 2>/dev/null && status=0 || status=$?
  child=
  return $status
}
