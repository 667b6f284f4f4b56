"""The finding codes that an `[[ignore]]` may name."""

CODES = (
    # check
    *("stale-lock", "constraint-violated", "constraint-blocks-override", "locks-disagree"),
    *("duplicate-pin", "missing-hash", "wrong-backend-build", "unused-override", "expired"),
    "version-drift",
    # check --deep
    *("requirement-violated", "missing-dependency", "hash-mismatch", "no-wheel", "yanked"),
    *("override-breaks-requirement", "override-drops-extra", "unneeded-override", "file-overlap"),
    # bump, compile and check --with
    *("blocker", "no-solution", "manual-edit"),
    # scan and bump
    *("broken-import", "broken-call", "removed-field", "unknown-flag", "bad-flag-value"),
    *("unknown-config-key", "unknown-env-var", "deprecated", "bound-added"),
    # bench, and every command
    *("regression", "bad-input"),
)
