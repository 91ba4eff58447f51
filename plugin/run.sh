# Usage: sh run.sh start | hook | end | mcp | check | summary | review | cues
#
# All that the plugin runs. It finds memsync, and stands back where the hooks and the MCP server of
# `memsync init` already do the work. It is a shell script because memsync may be missing.

settings=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json
record=${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json
data=${XDG_DATA_HOME:-$HOME/.local/share}/memsync${MEMSYNC_PROFILE:+/profiles/$MEMSYNC_PROFILE}

# The launcher that one of the client's files runs, of any profile. Settings that are shared between
# machines can name one that this machine lacks, which does not count.
launcher_in() {
    tr -d '\n' 2>/dev/null <"$1" |
        grep -Eo '"/bin/sh[" ][^{}]*/memsync/[^{}]*launch\.sh' |
        sed -e 's|^"/bin/sh", *"args": *\[ *"||' -e 's|^"/bin/sh ||' -e "s|[\\\\\"']||g" |
        while IFS= read -r path; do
            # shellcheck disable=SC2016
            case $path in '$HOME'/*) path=$HOME/${path#*/} ;; esac
            [ -f "$path" ] && printf '%s\n' "$path" && break
        done
}

# Sets `launcher` or `program`, or else `advice`. After `init`, either there is a launcher or the
# hooks are turned off. `memsync uninstall` leaves neither, so it stops the plugin too.
find_memsync() {
    advice=
    [ -z "$launcher" ] && [ -f "$data/launch.sh" ] && launcher=$data/launch.sh
    [ -n "$launcher" ] && return
    program=$(command -v memsync) || program=$HOME/.local/bin/memsync
    if [ ! -x "$program" ]; then
        advice='memsync is not installed. In a clone of its repository, run: sh scripts/install.sh'
    elif ! grep -qsx hooks "$data/turned-off"; then
        advice='memsync is not set up on this machine. Run: memsync init'
    fi
}

run_memsync() {
    if [ -n "$launcher" ]; then /bin/sh "$launcher" "$@"; else "$program" "$@"; fi
}

# The client reports a server that exits as failed, so this one stays, and has no tools.
serve_nothing() {
    hello='"protocolVersion":"2025-06-18","capabilities":{}'
    hello=$hello',"serverInfo":{"name":"memsync","version":"0"}'
    while IFS= read -r line; do
        id=$(printf '%s\n' "$line" | sed -nE 's/.*"id": *([0-9]+|"[^"]*").*/\1/p')
        case $line in
        *'"initialize"'*) reply='"result":{'$hello'}' ;;
        *'"ping"'*) reply='"result":{}' ;;
        *) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
        esac
        [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
    done
}

launcher=$(launcher_in "$settings")
has_hooks=$launcher
find_memsync

case $1 in
start | hook)
    if [ -z "$has_hooks" ] && [ -z "$advice" ]; then
        run_memsync hook 2>/dev/null
    else
        event=$(cat)
        if [ "$1" = start ] && [ -n "$advice" ]; then
            printf '%s\n' "$event" | grep -Eq '"source": *"(compact|clear)"' ||
                printf '{"systemMessage": "%s"}\n' "$advice"
        fi
    fi
    ;;
end)
    # The client gives a plugin's last hook 1.5 s, and then ends all its descendants. So the work
    # goes to an orphan, which is waited for only while that is safe.
    event=$(cat)
    if [ -z "$has_hooks" ] && [ -z "$advice" ]; then
        orphan=$( (trap '' HUP; printf '%s' "$event" | run_memsync hook) >/dev/null 2>&1 & echo $!)
        for _ in 1 2 3 4 5 6 7 8; do
            kill -0 "$orphan" 2>/dev/null && sleep 0.1
        done
    fi
    ;;
mcp)
    if [ -n "$advice" ] || [ -n "$(launcher_in "$record")" ]; then
        serve_nothing
    elif [ -n "$launcher" ]; then
        exec /bin/sh "$launcher" mcp
    else
        exec "$program" mcp
    fi
    ;;
*)
    # Without --project, a directory that has no project would show the model every project.
    project=${CLAUDE_PROJECT_DIR:-$PWD}
    if [ -n "$advice" ]; then
        echo "$advice"
    elif [ "$1" = summary ]; then
        run_memsync log --summary --project "$project" 2>&1
    elif [ "$1" = review ]; then
        run_memsync review --json --isolated --project "$project" 2>&1
    elif [ "$1" = cues ]; then
        run_memsync review --json --isolated --kept --kind no_cues --project "$project" 2>&1
    else
        echo 'memsync is ready.'
    fi
    ;;
esac
exit 0
