# shellcheck shell=bash
# Starts servers on loopback. The script that sources this file calls stop_servers when it exits.

export no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
server_pids=()
stop_servers() {
  ((${#server_pids[@]} == 0)) || kill "${server_pids[@]}" 2> /dev/null || true
  wait
}

find_free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# Usage: start_server LOG READY_URL COMMAND...
start_server() {
  local log=$1 url=$2
  "${@:3}" > "$log" 2>&1 &
  server_pids+=($!)
  curl -fs --retry 60 --retry-delay 1 --retry-all-errors -o /dev/null "$url" || {
    cat "$log" >&2
    return 1
  }
}

# Usage: start_nginx DIRECTORY PORT. Serves DIRECTORY/www with Debian's settings; logs `BYTES PATH` to DIRECTORY/access.log.
start_nginx() {
  local directory=$1 port=$2 kind
  echo ok > "$directory/www/ready"
  {
    echo "daemon off; user $(id -un) $(id -gn); worker_processes auto; pid nginx.pid;"
    echo "events { worker_connections 768; }"
    echo "http { sendfile on; tcp_nopush on;"
    echo "log_format sizes '\$body_bytes_sent \$uri'; access_log access.log sizes;"
    for kind in client_body proxy fastcgi uwsgi scgi; do echo "${kind}_temp_path temp;"; done
    echo "server { listen 127.0.0.1:$port; root www; log_not_found off; } }"
  } > "$directory/nginx.conf"
  PATH=$PATH:/usr/sbin start_server "$directory/nginx.log" "http://127.0.0.1:$port/ready" \
    nginx -p "$directory" -c nginx.conf -e stderr
}
