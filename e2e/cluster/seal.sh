# Hides from the cluster all that a kubelet and containerd would change on a host.

hostname node
for dir in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs $dir; done
mkdir -p $state/masks

# In a cgroup namespace, a fresh mount shows only our own subtree.
mount -t sysfs -o ro sysfs /sys
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
for controller in $E2E_CONTROLLERS; do
  options=$(awk -F: -v c="$controller" '$2 ~ "(^|,|=)" c "(,|$)" { print $2 }' /proc/self/cgroup)
  mkdir "/sys/fs/cgroup/$controller"
  mount -t cgroup -o "${options/#name=/none,name=}" cgroup "/sys/fs/cgroup/$controller"
done

# mask PATH TEXT puts a private file over PATH.
mask() {
  echo "$2" >"$state/masks/${1//\//_}"
  mount --bind "$state/masks/${1//\//_}" "$1"
}

# These settings are host-wide. The kubelet is shown the values that it wants, and cannot write any.
for dir in vm kernel fs; do mount --bind -o ro /proc/sys/$dir /proc/sys/$dir; done
mask /proc/sys/vm/overcommit_memory 1
mask /proc/sys/vm/panic_on_oom 0
mask /proc/sys/kernel/panic 10
mask /proc/sys/kernel/panic_on_oops 1
mask /proc/sys/kernel/keys/root_maxkeys 1000000
mask /proc/sys/kernel/keys/root_maxbytes 25000000
mask /etc/resolv.conf "nameserver 127.0.0.1"
mask /etc/hosts "127.0.0.1 localhost"$'\n'"$node node"

# The kubelet reads the kernel's log. It gets a pipe that stays open and silent.
mkfifo $state/masks/kmsg
exec 9<>$state/masks/kmsg
mount --bind $state/masks/kmsg /dev/kmsg

# containerd needs shared mounts. They were made private first, so none reaches the host.
mount --make-rshared /

ip link set lo up
ip address add $api/32 dev lo
ip link add cni0 address 02:00:00:00:00:01 type bridge
ip address add $node/24 dev cni0
ip link set cni0 up
