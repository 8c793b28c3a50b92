#!/bin/sh
# Builds, in the folder $1, a Debian machine with systemd and logind: root.img, vmlinuz and initrd.img.
# At boot it mounts its second disk on /opt/test, and runs /opt/test/boot.sh as root.
set -eu
cache=$1
root=$cache/root
rm -rf "$root"
mkdir -p "$cache"

mmdebstrap --variant=apt \
  --include=systemd,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd,procps,libstdc++6,bubblewrap,socat,ripgrep,curl,git,linux-image-cloud-amd64 \
  bookworm "$root" http://deb.debian.org/debian

chroot "$root" useradd --create-home --uid 1000 tester
mkdir -p "$root/opt/test"
printf '%s\n' '/dev/vda / ext4 defaults 0 0' '/dev/vdb /opt/test ext4 ro 0 0' > "$root/etc/fstab"
cat > "$root/etc/systemd/system/test.service" <<'UNIT'
[Unit]
After=systemd-logind.service systemd-user-sessions.service
[Service]
ExecStart=/bin/sh /opt/test/boot.sh
[Install]
WantedBy=multi-user.target
UNIT
chroot "$root" systemctl enable test.service
chroot "$root" systemctl mask getty.target serial-getty@.service apt-daily.timer apt-daily-upgrade.timer

cp -L "$root/vmlinuz" "$root/initrd.img" "$cache/"
mke2fs -q -F -t ext4 -d "$root" "$cache/root.new" 2G
mv "$cache/root.new" "$cache/root.img"
rm -rf "$root"
