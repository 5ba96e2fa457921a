"""What every SQLite file shares: its address, and a journal mode that is safe on its disk.

The write-ahead log lets readers and a writer work at once, but its users must share memory, which programs on
different machines cannot. So a file on a network disk gets the rollback journal, which needs only file locks.
"""

import os
import re
import sqlite3
import sys
from functools import lru_cache
from pathlib import Path, PurePath
from urllib.parse import quote

_REMOTE_DRIVE = 4  # Windows' DRIVE_REMOTE
# As Linux names them, without "fuse.". Some are folders that a virtual machine shares with its host.
_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "davfs", "sshfs", "rclone"),
    *("beegfs", "ceph", "ceph-fuse", "gfs2", "glusterfs", "gpfs", "lustre", "ocfs2", "panfs", "pvfs2", "wekafs"),
    *("blobfuse", "blobfuse2", "gcsfuse", "juicefs", "mountpoint-s3", "s3fs"),
    *("9p", "drvfs", "grpcfuse", "prl_fs", "vboxsf", "virtiofs", "vmhgfs-fuse"),
}


def address(path: PurePath, query: str) -> str:
    r"""The URI of an absolute path. `Path.as_uri` would make a UNC path's server the host, which SQLite refuses.

    >>> from pathlib import PureWindowsPath
    >>> address(PureWindowsPath(r"\\server\team\a #1.db"), "mode=rw")
    'file:////server/team/a%20%231.db?mode=rw'
    >>> address(PureWindowsPath(r"C:\work\a.db"), "mode=ro")
    'file:///C:/work/a.db?mode=ro'
    """
    location = quote(os.fsencode(path.as_posix()), safe="/:")
    if not location.startswith("/"):
        location = f"/{location}"
    return f"file://{location}?{query}"


def set_journal_mode(database: sqlite3.Connection, path: Path, *, is_new: bool) -> None:
    """SQLite keeps the mode in the file. It raises SQLITE_BUSY, without waiting, if it cannot change it yet.

    Only a new file gets the log: a file server sees as local a file that its clients are using over the network.
    """
    if is_on_network_disk(path):
        database.execute("PRAGMA journal_mode = DELETE")
    elif is_new:
        database.execute("PRAGMA journal_mode = WAL")


def is_on_network_disk(path: Path) -> bool:
    return _is_remote(path.resolve().parent)


@lru_cache
def _is_remote(folder: Path) -> bool:
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.kernel32.GetDriveTypeW(folder.anchor) == _REMOTE_DRIVE)
    mounts = _mounts()
    return next((mounts[str(above)] for above in (folder, *folder.parents) if str(above) in mounts), False)


def _mounts() -> dict[str, bool]:
    """Each mount point, and whether it is on the network."""
    try:
        if sys.platform == "linux":
            return _linux_mounts(os.fsdecode(Path("/proc/self/mounts").read_bytes()))
        import subprocess

        return _bsd_mounts(os.fsdecode(subprocess.run(["/sbin/mount"], capture_output=True).stdout))
    except OSError:  # a sandbox may hide them
        return {}


def _linux_mounts(table: str) -> dict[str, bool]:
    r"""
    >>> _linux_mounts("/dev/vda / ext4 rw 0 0\nnas:/x /mnt/our\\040team nfs4 rw 0 0\nme@a: /a fuse.sshfs rw 0 0\n")
    {'/': False, '/mnt/our team': True, '/a': True}
    """
    mounts = {}
    for escaped, kind in re.findall(r"^[^ ]* ([^ ]+) ([^ ]+) ", table, re.MULTILINE):
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped)
        mounts[point] = kind.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS
    return mounts


def _bsd_mounts(listing: str) -> dict[str, bool]:
    r"""macOS and the BSDs mark each disk that is local.

    >>> _bsd_mounts("/dev/disk3s1 on / (apfs, local, journaled)\n//me@nas/x on /Volumes/our team (smbfs, nodev)\n")
    {'/': False, '/Volumes/our team': True}
    """
    found = re.findall(r" on (/.*?)(?: type \w+)? \(([^()]*)\)$", listing, re.MULTILINE)
    return {point: "local" not in flags.split(", ") for point, flags in found}
