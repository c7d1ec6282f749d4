package sandbox

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

// newestCall is the last system call that the filter was written with in mind. Later
// ones appear not to exist, and so does the x32 ABI.
const newestCall = 450

const (
	allowCall       = unix.SECCOMP_RET_ALLOW
	brokerCall      = unix.SECCOMP_RET_USER_NOTIF
	refuseCall      = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	unknownCall     = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	unsupportedCall = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
	ignoreCall      = unix.SECCOMP_RET_ERRNO // With errno 0, the call succeeds and does nothing.
)

const (
	writeFlags     = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	// Requests that x/sys has no names for.
	ioctlSetOwner, ioctlSetAttributes = 0x8901, 0x401c5820
)

// callFilter is the policy: the first rule that matches a call decides.
func callFilter(p *plan, f *filter) {
	f.on(`ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp
		mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr unshare setns
		bpf perf_event_open userfaultfd keyctl add_key request_key syslog open_by_handle_at fanotify_init`, refuseCall)
	f.on("clone", refuseCall, anyBit(0, namespaceFlags))
	// A filter cannot see the arguments of these, and libraries fall back to older calls.
	f.on("clone3 openat2 io_uring_setup io_uring_enter io_uring_register utime utimes futimesat", unknownCall)
	for _, request := range []uint32{unix.TIOCSTI, unix.TIOCLINUX, unix.FS_IOC_SETFLAGS, ioctlSetAttributes} {
		f.on("ioctl", refuseCall, equal(1, request))
	}

	// Landlock does not guard a file's owner or attributes.
	f.on("chown fchown lchown fchownat", ignoreCall)
	f.on("setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", unsupportedCall)
	for name, flags := range map[string]int{"open": 1, "openat": 2} {
		f.on(name, refuseCall, masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_TRUNC))
		if p.brokersReads() {
			continue
		}
		if f.on(name, allowCall, masked(flags, writeFlags|unix.O_DIRECTORY, unix.O_DIRECTORY)); !p.ObserveReads {
			f.on(name, allowCall, masked(flags, writeFlags, 0))
		}
	}
	if !p.ObserveReads {
		f.on("execve execveat", allowCall)
	}
	// In a namespace, the mounts answer whether a file could be written.
	for name, mode := range map[string]int{"access": 1, "faccessat": 2, "faccessat2": 2} {
		if f.on(name, allowCall, masked(mode, unix.W_OK, 0)); p.Level == Namespaces {
			f.on(name, allowCall)
		}
	}
	for name := range brokered {
		f.on(name, brokerCall)
	}

	if p.ABI >= abiUnix {
		f.on("socket socketpair", allowCall, equal(0, unix.AF_UNIX)) // Landlock limits Unix sockets to the command's own.
	}
	// Not datagrams, which can be sent to any address.
	f.on("socketpair", allowCall, equal(0, unix.AF_UNIX), masked(1, 0xf, unix.SOCK_STREAM))
	f.on("socketpair", allowCall, equal(0, unix.AF_UNIX), masked(1, 0xf, unix.SOCK_SEQPACKET))
	if p.Level == Namespaces {
		f.on("socket", allowCall, equal(0, unix.AF_INET))
		f.on("socket", allowCall, equal(0, unix.AF_INET6))
		f.on("socket", allowCall, equal(0, unix.AF_NETLINK), equal(2, unix.NETLINK_ROUTE))
	} else {
		for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
			for _, protocol := range []uint32{0, unix.IPPROTO_TCP} {
				f.on("socket", brokerCall, equal(0, family), masked(1, 0xf, unix.SOCK_STREAM), equal(2, protocol))
			}
		}
		f.on("socket", brokerCall, equal(0, unix.AF_NETLINK), equal(2, unix.NETLINK_ROUTE))
		f.on("bind connect", brokerCall)
		// With this flag a send would connect, unseen.
		f.on("sendto sendmmsg", unsupportedCall, anyBit(3, unix.MSG_FASTOPEN))
		f.on("sendmsg", unsupportedCall, anyBit(2, unix.MSG_FASTOPEN))
	}
	f.on("socket socketpair", refuseCall)
	if p.Level == Namespaces {
		return
	}

	// Without namespaces, other processes and their shared memory are within reach.
	f.on("shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink", refuseCall)
	f.on("prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr migrate_pages move_pages", refuseCall, anyBit(0, ^uint32(0)))
	f.on("setpriority", allowCall, equal(0, unix.PRIO_PROCESS), equal(1, 0))
	f.on("setpriority ioprio_set", refuseCall)
	if p.ABI < abiScopes {
		// Nothing tells the command's processes from others, except its own group.
		f.on("kill", allowCall, equal(0, 0))
		f.on("kill tgkill", allowCall, equal(0, ownPID))
		f.on("kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal", refuseCall)
		f.on("fcntl", refuseCall, equal(1, unix.F_SETOWN))
		f.on("fcntl", refuseCall, equal(1, unix.F_SETOWN_EX))
		f.on("ioctl", refuseCall, equal(1, ioctlSetOwner))
		f.on("ioctl", refuseCall, equal(1, unix.SIOCSPGRP))
	}
}

// ownPID stands in a filter for the id of the command's first process, which only that process knows in time.
const ownPID = 0xfffffffe

// restrictCalls adds the steps that filter the child's calls. requests gets the descriptor on which
// those for the broker arrive.
func (c *child) restrictCalls(p *plan, requests *int32) error {
	machine, err := arch.GetInfo("")
	if err != nil || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return fmt.Errorf("there is no filter for %s, only for amd64 and arm64", runtime.GOARCH)
	}
	f := filter{numbers: machine.SyscallNames, program: []unix.SockFilter{
		load(offsetArch), jump(unix.BPF_JEQ, uint32(machine.ID), 1, 0), verdict(unix.SECCOMP_RET_KILL_PROCESS),
		load(offsetNumber), jump(unix.BPF_JGT, newestCall, 0, 1), verdict(unknownCall),
	}}
	callFilter(p, &f)
	f.program = append(f.program, verdict(allowCall))
	for i := range f.program {
		if operand := &f.program[i].K; *operand == ownPID {
			c.call("learn its id", unix.SYS_GETPID).result = (*int32)(unsafe.Pointer(operand))
		}
	}
	program := &unix.SockFprog{Len: uint16(len(f.program)), Filter: &f.program[0]}
	// Once the broker has taken a call, no signal may make the caller repeat it.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	c.call("apply seccomp", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, address(c, program)).result = requests
	return nil
}

// Offsets in the kernel's seccomp_data.
const offsetNumber, offsetArch, offsetArgs = 0, 4, 16

type filter struct {
	numbers map[string]int
	program []unix.SockFilter
}

// A test is code that ends in a jump, which falls through if the test holds. It sees
// the low half of an argument, which is all that the kernel uses of those tested.
type test []unix.SockFilter

func equal(arg int, value uint32) test { return masked(arg, ^uint32(0), value) }

func masked(arg int, mask, value uint32) test {
	return test{load(offsetArgs + 8*arg), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}, jump(unix.BPF_JEQ, value, 0, 0)}
}

func anyBit(arg int, bits uint32) test {
	return test{load(offsetArgs + 8*arg), jump(unix.BPF_JSET, bits, 0, 0)}
}

// on gives the named calls a result if all tests hold. A name that this architecture
// lacks is passed over.
func (f *filter) on(names string, result uint32, tests ...test) {
	for name := range strings.FieldsSeq(names) {
		number, ok := f.numbers[name]
		if !ok {
			continue
		}
		rule := []unix.SockFilter{verdict(result)}
		for _, t := range slices.Backward(append([]test{{load(offsetNumber), jump(unix.BPF_JEQ, uint32(number), 0, 0)}}, tests...)) {
			skip := uint8(len(rule))
			rule = slices.Concat([]unix.SockFilter(t), rule)
			rule[len(t)-1].Jf = skip
		}
		f.program = append(f.program, rule...)
	}
}

func load(offset int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
}

func jump(condition uint16, value uint32, yes, no uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | condition | unix.BPF_K, K: value, Jt: yes, Jf: no}
}

func verdict(result uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: result}
}
