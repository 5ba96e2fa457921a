"""Make what was deleted leave the disk. SQLite only marks it as free, in the file and in its log."""

from textgauge.store.database import Store, StoreError


def erase_deleted(store: Store) -> None:
    """Write the file afresh, then empty the log. This needs free space of up to twice the store's size."""
    fix = "free some space or close the programs that are reading the store, then run the same deletion again."
    cause = "the rows are deleted, but their text is still in the file"
    try:
        with store.connection("mode=rw") as db:  # neither statement can be part of a transaction
            db.execute("VACUUM")
            (blocked, _, _) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except StoreError as error:
        raise StoreError(f"{cause} (SQLite: {error.__cause__}).", place=store.name, fix=fix) from error
    if blocked:
        raise StoreError(f"{cause}, because another program is still using it.", place=store.name, fix=fix)
