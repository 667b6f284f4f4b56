"""The finding codes that an `[[ignore]]` may name."""

CODES = (
    # check
    *("stale-lock", "constraint-violated", "constraint-blocks-override", "locks-disagree"),
    *("duplicate-pin", "missing-hash", "wrong-backend-build", "unused-override", "expired"),
    *("version-drift", "not-installable"),
    # check --deep
    *("requirement-violated", "missing-dependency", "hash-mismatch", "no-wheel", "yanked"),
    *("override-breaks-requirement", "override-drops-extra", "unneeded-override", "file-overlap"),
    *("optional-requirement-violated", "missing-library", "missing-symbol"),
    # bump, compile and check --with
    *("blocker", "no-solution", "manual-edit", "companion-behind"),
    # scan and bump
    *("broken-import", "broken-call", "broken-subclass", "stale-patch", "removed-field"),
    *("unknown-flag", "bad-flag-value", "unknown-config-key", "unknown-env-var", "deprecated"),
    *("default-changed", "unknown-metric", "bound-added"),
    # bench, and every command
    *("regression", "bad-input"),
)
