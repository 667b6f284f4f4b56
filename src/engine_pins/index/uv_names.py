"""Each of uv's settings and variables, classed by what it does to a lock.

A variable goes by the name of its setting: `UV_NO_BUILD` is `no-build`.
"""

import re
from enum import Enum


class Effect(Enum):
    """What a setting bears on, which decides the locks that get it."""

    REACH = "how to reach an index, a cache or a Python: every lock gets it"
    SOURCE = "where packages come from: every lock gets it, through its view of the indexes"
    BUILD = "what may run, and how: every lock gets it"
    CHOICE = "which versions are picked, or how a lock is laid out: only another tool's lock"
    NONE = "other commands of uv, or what `pins` sees to itself: no lock gets it"


_NAMES = {
    Effect.REACH: """
        allow-insecure-host insecure-host cert http-proxy https-proxy no-proxy native-tls
        system-certs tls-ca-store offline
        http-timeout http-connect-timeout http-retries request-timeout
        keyring-provider credentials-dir api-key auth-token github-token no-hf-token
        s3-endpoint-url gcs-endpoint-url azure-endpoint-url git-lfs github-fast-path-url
        no-github-fast-path require-metadata-range-requests insecure-no-zip-validation
        legacy-tar-backend skip-wheel-filename-check proxy-index default-index-is-proxy
        cache-dir no-cache link-mode lock-timeout stack-size preview preview-features
        concurrent-downloads concurrent-builds concurrent-installs concurrent-cache-reads
        python-downloads no-python-downloads python-downloads-json-url python-cache-dir
        python-install-dir python-install-mirror pypy-install-mirror graalpy-install-mirror
        pyodide-install-mirror astral-mirror-url python-cpython-build python-pypy-build
        python-graalpy-build python-pyodide-build python-no-registry python-arch libc
        """,
    Effect.SOURCE: """
        index default-index index-url extra-index-url find-links no-index index-strategy
        torch-backend exclude-newer exclude-newer-package
        sources config-file no-config no-system-config isolated
        """,
    Effect.BUILD: """
        no-build no-build-package no-binary no-binary-package only-binary
        no-build-isolation no-build-isolation-package config-setting config-settings
        config-settings-package extra-build-dependencies extra-build-variables
        build-constraint build-constraints build-constraint-dependencies
        require-build-hashes no-require-build-hashes
        """,
    Effect.CHOICE: """
        resolution prerelease prerelease-package fork-strategy dependency-metadata
        constraint constraints constraint-dependencies override overrides override-dependencies
        exclude excludes exclude-dependencies no-sources no-sources-package no-deps
        upgrade upgrade-package upgrade-group environments required-environments
        minimum-libc-version universal python python-version python-platform
        cuda-driver-version amd-gpu-architecture system system-python project-environment
        python-preference managed-python no-managed-python python-search-path required-version
        workspace conflicts managed package dependency-groups dev-dependencies cache-keys
        extra all-extras no-extra group format generate-hashes no-strip-extras no-strip-markers
        no-annotate annotation-style no-emit-package emit-index-url emit-find-links
        emit-build-options emit-marker-expression emit-index-annotation
        """,
    Effect.NONE: """
        frozen locked check check-exists dry-run script project no-project directory working-dir
        working-directory output-file no-header custom-compile-command refresh refresh-package
        help quiet verbose color no-progress no-wrap log-context hide-build-output show-resolution
        pip build-backend add-bounds audit malware-check malware-check-url
        target prefix break-system-packages strict allow-empty-requirements reinstall
        reinstall-package require-hashes verify-hashes no-verify-hashes compile-bytecode
        compile-bytecode-timeout no-installer-metadata no-sync no-editable dev no-dev no-group
        default-groups no-default-groups no-install-project no-install-workspace no-install-local
        only-install-project only-install-workspace only-install-local env-file no-env-file
        run-rlimit-nofile run-recursion-depth run-max-recursion-depth
        publish-url publish-token publish-index publish-username publish-password
        publish-check-url check-url trusted-publishing attestations upload-http-timeout
        tool-dir tool-bin-dir init-bare init-build-backend venv-clear venv-relocatable venv-seed
        python-bin-dir python-install-bin python-install-registry install-dir unmanaged-install
        download-url no-modify-path installer-github-base-url installer-ghe-base-url
        """,
}
EFFECTS = {name: effect for effect, names in _NAMES.items() for name in names.split()}

# These hold the name of an index.
_OF_ONE_INDEX = r"UV_(?:PROXY_)?INDEX_\w+_(?:USERNAME|PASSWORD|PROXY_FOR|ARTIFACT_BASE_URL)"


def effect_of(name: str) -> Effect:
    """What a newer uv has added may pick versions, so a native lock doesn't get it."""
    if re.fullmatch(_OF_ONE_INDEX, name):
        return Effect.REACH
    return EFFECTS.get(setting_for(name), Effect.CHOICE)


def setting_for(variable: str) -> str:
    return variable.removeprefix("UV_").lower().replace("_", "-")


def variable_for(setting: str) -> str:
    return "UV_" + setting.upper().replace("-", "_")
