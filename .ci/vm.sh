# shellcheck shell=bash
# Builds Debian 12 disks and boots them under qemu, in software emulation and with no network. Source it from bash:
#
#	disk=$(vm_disk amd64 git curl)
#	vm_run "$disk" 6.1 JOB SECONDS
#
# It needs Debian or Ubuntu, and root or sudo to install its tools and to build a disk. Disks are kept for the next run.

vm_cache=${AGY_CONFORM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/agy-conform}/vm
vm_library=$(realpath "${BASH_SOURCE[0]}")
PATH=$PATH:/usr/sbin:/sbin

vm_as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# vm_install PACKAGE... installs those that this machine lacks.
vm_install() {
	[ "$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" != $# ] || return 0
	vm_as_root apt-get update -qq || true # A repository that is down may be none that we need.
	vm_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "$@"
} >&2

# vm_disk ARCH PACKAGE... prints the folder of a disk for amd64 or arm64, with the packages and both kernels.
vm_disk() {
	local disk
	disk=$vm_cache/$1-$({ echo "$@" && declare -f vm_build vm_init; } | sha256sum | cut -c1-12)
	if [ ! -e "$disk" ]; then
		vm_install mmdebstrap debian-archive-keyring e2fsprogs kmod && mkdir -p "$vm_cache" &&
			vm_as_root bash -euo pipefail -c '. "$0"; vm_build "$@"' "$vm_library" "$disk" "$@" >&2 || return
	fi
	echo "$disk"
}

# vm_build DISK ARCH PACKAGE... only unpacks the packages, since the scripts of another architecture cannot run here.
# So it does itself the little that they would have set up.
vm_build() {
	local disk=$1 arch=$2 root kernel link
	shift 2
	work=$(mktemp -d "$disk.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	chmod 755 "$work"
	root=$work/root
	# shellcheck disable=SC2016
	mmdebstrap --quiet --variant=extract --architectures="$arch" --skip=check/qemu --include='?essential' \
		--setup-hook='for d in bin sbin lib lib64; do mkdir -p "$1/usr/$d" && ln -s "usr/$d" "$1/$d"; done' \
		--include="mawk,mount,kmod,iproute2,linux-image-cloud-$arch,linux-image-6.12-cloud-$arch" --include="$*" bookworm "$root"

	for kernel in "$root"/boot/vmlinuz-*; do
		depmod --basedir "$root" "${kernel##*/vmlinuz-}"
		install -m 644 "$kernel" "$work/"
	done
	for link in awk:mawk which:which.debianutils cc:gcc; do
		[ ! -e "$root/usr/bin/${link#*:}" ] || ln -s "${link#*:}" "$root/usr/bin/${link%:*}"
	done
	{ cat "$root/usr/share/base-passwd/passwd.master" && echo 'user:x:1000:1000::/home/user:/bin/bash'; } >"$root/etc/passwd"
	{ cat "$root/usr/share/base-passwd/group.master" && echo 'user:x:1000:'; } >"$root/etc/group"
	printf '127.0.0.1 localhost vm\n::1 localhost\n' >"$root/etc/hosts"
	: >"$root/etc/resolv.conf"
	install -d -o 1000 -g 1000 "$root/home/user" "$root/job"
	{ echo '#!/bin/bash' && declare -f vm_init && echo vm_init; } >"$root/init"
	chmod +x "$root/init"

	mke2fs -q -t ext4 -d "$root" "$work/root.img" 16G
	rm -rf "$root"
	mv -T "$work" "$disk"
}

# vm_init is the guest's first process.
vm_init() {
	export PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8
	mount -t proc proc /proc
	mount -t sysfs sysfs /sys
	mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
	mkdir -p /dev/pts /dev/shm
	mount -t devpts -o gid=5,mode=620,ptmxmode=666 devpts /dev/pts
	mount -t tmpfs tmpfs /dev/shm
	mount -t tmpfs -o mode=755 tmpfs /run
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	ldconfig
	hostname vm
	ip link set lo up
	# As a second NVMe disk, it could swap names with the root: Linux 6.12 finds them in parallel.
	if modprobe -a virtio_pci virtio_blk && mount /dev/vda /job && cd /job; then
		install -d -o user -g user out
		bash run </dev/null 2>&1 | cat
		echo "${PIPESTATUS[0]}" >out/status
	fi
	sync
	echo b >/proc/sysrq-trigger
}

# vm_run DISK KERNEL JOB SECONDS [QEMU-ARGUMENT...] boots 6.1 or 6.12 and returns the status of the bash script JOB/run.
# That runs as root in a copy of the folder JOB, /job, and what it leaves in /job/out comes back as JOB/out. The disk is not changed.
# A guest that hangs, panics or leaves no status fails.
vm_run() {
	local disk=$1 version=$2 job=$3 seconds=$4 machine console kernel status=0
	shift 4
	case ${disk##*/} in
	amd64-*) vm_install qemu-system-x86 && machine=(qemu-system-x86_64 -cpu qemu64) console=ttyS0 ;;
	arm64-*) vm_install qemu-system-arm && machine=(qemu-system-aarch64 -machine virt -cpu cortex-a72) console=ttyAMA0 ;;
	esac || return
	kernel=$(compgen -G "$disk/vmlinuz-$version.*") || { echo "There is no Linux $version: use 6.1 or 6.12." >&2 && return 1; }
	rm -rf "$job/out" "$job.img"
	mke2fs -q -t ext4 -d "$job" "$job.img" 16G >/dev/null || return
	# Emulation is slow at clearing memory and at translating code for a new address.
	local quick='mitigations=off norandmaps transparent_hugepage=never init_on_alloc=0 audit=0'
	timeout --foreground --kill-after 10 "$seconds" "${machine[@]}" -accel tcg -smp 1 -m 4G -nic none -nodefaults -no-reboot \
		-display none -serial stdio -kernel "$kernel" \
		-append "console=$console root=/dev/nvme0n1 rootwait rw init=/init panic=-1 oops=panic loglevel=3 $quick" \
		-device nvme,serial=vm \
		-drive "id=root,if=none,format=raw,snapshot=on,file=$disk/root.img" -device nvme-ns,drive=root,nsid=1 \
		-drive "id=job,if=none,format=raw,cache=unsafe,file=$job.img" -device virtio-blk-pci,drive=job "$@" </dev/null || status=$?
	debugfs -R "rdump out \"$job\"" "$job.img" 2>/dev/null
	rm "$job.img"
	if [ "$status" != 0 ] || [ ! -s "$job/out/status" ]; then
		echo "Linux $version did not finish its job: it panicked, or hung for $seconds seconds (qemu's status was $status)." >&2
		return 1
	fi
	return "$(cat "$job/out/status")"
}
