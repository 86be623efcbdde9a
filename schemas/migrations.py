"""The database format, as the statements that lead from each version to the next.

A released step is never edited: a change is a new step. That goes for the text of its views too, spaces and all,
since `verify` compares it with the file's. docs/storage.md describes the format.
"""

from schemas.views import VIEWS

APPLICATION_ID = 0x43505243  # "CPRC"

STEPS: tuple[tuple[str, ...], ...] = (
    (
        # The record itself.
        """CREATE TABLE documents (
            id INTEGER PRIMARY KEY,
            hash BLOB NOT NULL UNIQUE,
            body TEXT
        )""",
        """CREATE TABLE chain (
            cluster INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            type TEXT NOT NULL,
            at INTEGER NOT NULL,
            snapshot INTEGER NOT NULL,
            root BLOB,
            payload TEXT NOT NULL,
            hash BLOB NOT NULL,
            PRIMARY KEY (cluster, seq)
        ) WITHOUT ROWID""",
        "CREATE INDEX chain_by_number ON chain (cluster, snapshot) WHERE type = 'snapshot'",
        "CREATE INDEX chain_by_time ON chain (cluster, at) WHERE type = 'snapshot'",
        "CREATE INDEX chain_of_alerts ON chain (cluster, at) WHERE type = 'alert'",
        # What stands in for the pruned part of a chain.
        """CREATE TABLE bases (
            cluster INTEGER PRIMARY KEY,
            body TEXT NOT NULL
        )""",
        # How far each audit log has been read. This is no part of the record: without a row, the log is read again.
        """CREATE TABLE cursors (
            cluster INTEGER NOT NULL,
            source TEXT NOT NULL,
            body TEXT NOT NULL,
            hash BLOB NOT NULL,
            PRIMARY KEY (cluster, source)
        ) WITHOUT ROWID""",
        # Indexes, which the chain can rebuild.
        """CREATE TABLE cluster_index (
            id INTEGER PRIMARY KEY,
            uid TEXT NOT NULL UNIQUE,
            name TEXT NOT NULL,
            seed TEXT NOT NULL,
            identity TEXT,
            refused TEXT,
            epoch INTEGER NOT NULL,
            retired INTEGER NOT NULL,
            head INTEGER NOT NULL,
            first INTEGER NOT NULL
        )""",
        # Apart from the table, because `verify` replays one cluster at a time, and names can change hands.
        "CREATE UNIQUE INDEX cluster_index_by_name ON cluster_index (name)",
        """CREATE TABLE slots (
            id INTEGER PRIMARY KEY,
            cluster INTEGER NOT NULL,
            subject TEXT NOT NULL,
            view TEXT NOT NULL,
            part TEXT NOT NULL,
            source TEXT NOT NULL,
            UNIQUE (cluster, subject, view, part, source)
        )""",
        """CREATE TABLE versions (
            slot INTEGER NOT NULL,
            since INTEGER NOT NULL,
            until INTEGER,
            cluster INTEGER NOT NULL,
            document INTEGER NOT NULL,
            PRIMARY KEY (slot, since)
        ) WITHOUT ROWID""",
        "CREATE INDEX versions_by_end ON versions (cluster, until)",
        "CREATE INDEX versions_by_document ON versions (document)",
        """CREATE TABLE tags (
            cluster INTEGER NOT NULL,
            tag TEXT NOT NULL,
            snapshot INTEGER NOT NULL,
            PRIMARY KEY (cluster, tag, snapshot)
        ) WITHOUT ROWID""",
        """CREATE TABLE finding_versions (
            cluster INTEGER NOT NULL,
            id TEXT NOT NULL,
            since INTEGER NOT NULL,
            until INTEGER,
            episode INTEGER NOT NULL,
            state TEXT NOT NULL,
            first_seen INTEGER NOT NULL,
            changed INTEGER NOT NULL,
            note TEXT,
            document INTEGER NOT NULL,
            waiver INTEGER,
            reason INTEGER,
            PRIMARY KEY (cluster, id, since)
        ) WITHOUT ROWID""",
        "CREATE INDEX finding_versions_by_state ON finding_versions (cluster, state, until)",
        "CREATE INDEX finding_versions_by_document ON finding_versions (document)",
        "CREATE INDEX finding_versions_by_waiver ON finding_versions (waiver) WHERE waiver IS NOT NULL",
        "CREATE INDEX finding_versions_by_reason ON finding_versions (reason) WHERE reason IS NOT NULL",
        """CREATE TABLE waiver_versions (
            cluster INTEGER NOT NULL,
            document INTEGER NOT NULL,
            since INTEGER NOT NULL,
            until INTEGER,
            state TEXT NOT NULL,
            PRIMARY KEY (cluster, document, since)
        ) WITHOUT ROWID""",
        "CREATE INDEX waiver_versions_by_document ON waiver_versions (document)",
        """CREATE TABLE writes (
            document INTEGER NOT NULL,
            cluster INTEGER NOT NULL,
            since INTEGER NOT NULL,
            source TEXT NOT NULL,
            at INTEGER NOT NULL,
            subject TEXT NOT NULL,
            verb TEXT NOT NULL,
            actor TEXT NOT NULL,
            acting_as TEXT,
            operation TEXT,
            address TEXT,
            agent TEXT,
            PRIMARY KEY (document, cluster)
        ) WITHOUT ROWID""",
        "CREATE INDEX writes_by_time ON writes (cluster, at)",
        "CREATE INDEX writes_by_subject ON writes (cluster, subject, at)",
        """CREATE TABLE redactions (
            hash BLOB NOT NULL,
            cluster INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            snapshot INTEGER NOT NULL,
            outline TEXT,
            PRIMARY KEY (hash, cluster, seq)
        ) WITHOUT ROWID""",
        # Numbers that outlive a prune, and the times of the pruned snapshots that the rest still names.
        """CREATE TABLE remnants (
            cluster INTEGER NOT NULL,
            kind TEXT NOT NULL,
            key TEXT NOT NULL,
            number INTEGER NOT NULL,
            PRIMARY KEY (cluster, kind, key)
        ) WITHOUT ROWID""",
        """CREATE TABLE landmarks (
            cluster INTEGER NOT NULL,
            snapshot INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            at INTEGER NOT NULL,
            started INTEGER NOT NULL,
            tag TEXT,
            PRIMARY KEY (cluster, snapshot)
        ) WITHOUT ROWID""",
        *VIEWS,
    ),
)
