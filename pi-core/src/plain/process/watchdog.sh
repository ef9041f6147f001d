# Ends the agent's commands and removes its scratch folder when the agent dies. See watchdog.rs.
#
# Each line of input is the whole state: the marks of the running commands, their session ids,
# and the scratch folder, with a semicolon between them. The input ends when the agent does.
trap '' HUP INT
while IFS=';' read -r new_marks new_sessions new_scratch; do
    marks=$new_marks sessions=$new_sessions scratch=$new_scratch
done

# Prints the ids of the commands' processes and process groups, in the form that `kill` takes.
targets() {
    for session in $sessions; do
        echo "-$session"
    done
    for stat in /proc/[0-9]*/stat; do
        read -r line <"$stat" || continue
        # After the program's name come its state, parent, process group and session.
        set -- ${line##*) }
        case " $sessions " in *" $4 "*) echo "${line%% *}" ;; esac
    done
    for mark in $marks; do
        grep -ls "PI_COMMAND_$mark=" /proc/[0-9]*/environ | cut -d/ -f3
        grep -ls " $mark " /proc/[0-9]*/limits | cut -d/ -f3
    done
}

if [ -n "$marks" ]; then
    # A server has just seen its input end, and may be saving its work.
    sleep 0.1
    kill -s TERM -- $(targets)
    sleep 0.5
    kill -s KILL -- $(targets)
fi
[ -z "$scratch" ] || rm -rf -- "$scratch"
