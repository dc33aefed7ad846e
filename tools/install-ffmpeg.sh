#!/usr/bin/env bash
# Installs ffmpeg through the system's package manager, unless it is on the PATH.
set -euo pipefail
if command -v ffmpeg >/dev/null && command -v ffprobe >/dev/null; then exit 0; fi

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

for manager in apt-get dnf pacman zypper apk brew; do
  command -v "$manager" >/dev/null || continue
  echo "ffmpeg is missing; installing it with $manager."
  case $manager in
    apt-get) as_root apt-get update -qq && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq ffmpeg ;;
    dnf | zypper) as_root "$manager" install -y ffmpeg ;;
    pacman) as_root pacman -S --noconfirm ffmpeg ;;
    apk) as_root apk add ffmpeg ;;
    brew) brew install ffmpeg ;;
  esac
  exit
done
echo "ffmpeg is missing, and no known package manager is here. Install it from https://ffmpeg.org/download.html" >&2
exit 1
