"""A machine with no network that runs this host's systemd and dpkg, under qemu's software emulation."""

import os
import re
import select
import shutil
import subprocess
from pathlib import Path

from support import wait_until

DEADLINE_S = 200
# Busybox supplies the rest. Its own shell would prefer its own dpkg.
PROGRAMS = ["systemctl", "journalctl", "systemd-sysusers", "dpkg", "dpkg-deb", "dpkg-split", "dpkg-query",
            "dpkg-statoverride", "tar", "perl", "deb-systemd-helper", "deb-systemd-invoke", "sh"]
UNITS = ["sysinit.target", "basic.target", "multi-user.target", "sockets.target", "network-online.target",
         "shutdown.target", "systemd-journald.service", "systemd-journald.socket"]
FILES = {
    "etc/os-release": "ID=debian\n",
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/passwd": "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "var/lib/dpkg/status": "",
    "etc/systemd/system/shell.service": """
[Unit]
Wants=multi-user.target systemd-journald.service
After=multi-user.target systemd-journald.service
[Service]
ExecStart=/bin/sh -c 'exec <>/dev/ttyS1 >&0 2>&0; stty raw -echo; echo "<status 0>"; dd bs=4k | sh'
""",
}


class Image:
    def __init__(self, root):
        self.root = root
        for folder in ("usr/bin", "usr/sbin", "usr/lib", "usr/lib64", "proc", "sys", "dev", "run", "tmp",
                       "var/tmp", "var/log", "var/lib/dpkg/updates", "var/lib/dpkg/info"):
            (root / folder).mkdir(parents=True)
        for folder in ("bin", "sbin", "lib", "lib64"):
            (root / folder).symlink_to(f"usr/{folder}")
        for name, text in FILES.items():
            self.place(name).write_text(text)
        for path in [*map(shutil.which, PROGRAMS), "/lib/systemd/systemd", "/lib/systemd/systemd-journald",
                     *Path("/lib/systemd").glob("systemd-executor"), "/bin/busybox"]:
            self.add(path)
            self.add_libraries(path)
        for unit in UNITS:
            self.add(f"/lib/systemd/system/{unit}")
        for modules in Path("/usr/lib").glob("*/perl-base"):
            shutil.copytree(modules, self.place(modules))
        for applet in [*subprocess.check_output(["busybox", "--list"], text=True).split(), "ldconfig"]:
            if not (link := root / "usr/bin" / applet).exists():
                link.symlink_to("busybox")

    def place(self, path):
        target = self.root / str(path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def add(self, path, at=None):
        shutil.copy(path, self.place(at or path))

    def add_libraries(self, program):
        listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(0x", listing):
            self.add(library)

    def pack(self):
        archive = self.root.with_suffix(".cpio")
        with archive.open("wb") as output:
            subprocess.run("find . | cpio --quiet --create --format=newc --owner=0:0", shell=True, check=True,
                           cwd=self.root, stdout=output)
        return archive


class Machine:
    def __init__(self, image):
        kernels = sorted(Path("/boot").glob("vmlinuz-*-cloud-amd64"))
        assert kernels, "install the package linux-image-cloud-amd64"
        self.console = image.root.with_suffix(".console")
        self._output = b""
        self.process = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-nic", "none", "-m", "1024",
             "-nodefaults", "-display", "none", "-no-reboot", "-serial", f"file:{self.console}",
             "-serial", "stdio", "-kernel", kernels[-1], "-initrd", image.pack(), "-append",
             "console=ttyS0 quiet panic=-1 rdinit=/lib/systemd/systemd systemd.unit=shell.service"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def __enter__(self):
        try:
            self._answer()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def _answer(self):
        while not (match := re.fullmatch(rb"(.*)<status (\d+)>\n", self._output, re.DOTALL)):
            ready = select.select([self.process.stdout], [], [], DEADLINE_S)[0]
            chunk = os.read(self.process.stdout.fileno(), 1 << 16) if ready else b""
            assert chunk, f"no answer after {self._output}; the console shows:\n{self.console.read_text()}"
            self._output += chunk
        self._output = b""
        return int(match[2]), match[1].decode().strip()

    def attempt(self, command):
        """The exit status and the output of a shell command."""
        self.process.stdin.write(f'(set -e; {command}\n) </dev/null; echo "<status $?>"\n'.encode())
        return self._answer()

    def run(self, command):
        status, output = self.attempt(command)
        assert status == 0, f"{command}: {output}\n{self.attempt('journalctl --no-pager -n 40')[1]}"
        return output

    def wait_for(self, command):
        wait_until(lambda: self.attempt(command)[0] == 0, command, DEADLINE_S)
