"""The release that a launch is judged against: in a container, that of the image's own tag."""

import re
from collections.abc import Collection
from typing import NamedTuple

from packaging.version import Version

from engine_pins.engines.engine import Engine
from engine_pins.scan.launch.releases import Releases
from engine_pins.workspace.sites.versions import same_version, whole


class Verdict(NamedTuple):
    """Either the release that an image keeps to, or why it can't be checked, or neither."""

    own_release: str | None = None
    why_not: str | None = None


def judge_release(image: str | None, releases: Releases, moving: Collection[str]) -> Verdict:
    """An image of one of the `moving` releases goes with the scan, as does one with no version."""
    engine = releases.engine
    if image is None:
        return Verdict()
    if engine.is_own_build(image):
        return Verdict(why_not="a fork, a vendor's build or a preview has options of its own")
    tag = engine.release_in(image)
    if tag is None or Version(tag) in {Version(Version(each).public) for each in moving}:
        return Verdict()
    if not releases.exists(tag):
        # Someone else's image may count its own versions.
        why = f"the index has no {engine.name} {tag}"
        return Verdict(why_not=why) if engine.is_official_image(image) else Verdict()
    if Version(tag) < Version(engine.oldest):
        return Verdict(why_not=f"options are read from {engine.name} {engine.oldest} on")
    return Verdict(own_release=tag)


def may_run_another_release(image: str, engine: Engine, version: str, previous: str | None) -> bool:
    """As it is written now. A bump leaves some tags, such as a variant's, to be moved by hand."""
    if engine.is_own_build(image):
        return True
    if tag := engine.release_in(image):
        return not same_version(tag, version)
    names_previous = previous is not None and re.search(whole(previous), image) is not None
    return names_previous or "@sha256:" in image
