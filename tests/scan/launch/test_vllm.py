"""The ways in which a release may declare its options, and ways that defeat the reader."""

import pytest
from support.fake_engine import engine_files

from engine_pins.engines.vllm import ENGINE
from engine_pins.index.access import load_access
from engine_pins.index.client import Index


@pytest.fixture
def read(index, project):
    def run(more=(), **slots):
        index.add("vllm", "1.0", files={**engine_files(**slots), **dict(more)})
        return ENGINE.load_reader().read_options(
            Index(load_access(project.root)).open("vllm", "1.0"), ""
        )

    return run


def test_flags_come_from_calls_fields_and_base_classes(read):
    options = read()
    assert " ".join(sorted(options.flags)) == (
        "--compilation-config --config --disable-log-stats --dtype --enable-log-requests "
        "--enforce-eager --hf-overrides --host --max-model-len --max-num-seqs --model "
        "--no-enable-log-requests --no-enforce-eager --port --quantization --served-model-name "
        "--tensor-parallel-size --tokenizer-mode -cc -tp"
    )
    assert not options.gaps


def test_a_module_may_import_its_main_function_as_it_starts(scan, index):
    files = engine_files()
    entry = files["vllm/entrypoints/openai/api_server.py"]
    files["vllm/entrypoints/entry.py"] = entry.replace('if __name__ == "__main__":', "def main():")
    files["vllm/entrypoints/old.py"] = (
        'if __name__ == "__main__":\n from .entry import main\n main()'
    )
    index.add("vllm", "2.0", files=files)
    report = scan({"a.sh": "python -m vllm.entrypoints.old --only-as-module 1 --never-seen"})
    assert [found.subject for found in report.findings] == ["--never-seen"]


def test_flags_declared_in_a_loop_are_read(read):
    options = read(
        arguments="""
            for flag, kind in [("--first", str), ("--second", int)]:
                parser.add_argument(flag, type=kind, deprecated=True)
        """
    )
    assert options.flags["--first"].deprecated
    assert options.flags["--second"].numeric


def test_a_registered_action_gives_inverse_flags(read):
    parser = """
        class Both:
            inverses = {"--enable-": "--disable-"}

        class FlexibleArgumentParser:
            def __init__(self):
                self.register("action", BooleanOptionalAction, Both)
    """
    assert "--disable-log-requests" in read({"vllm/utils/argparse_utils.py": parser}).flags


def test_choices_follow_what_the_parser_does_to_them(read):
    options = read(
        arguments="""
            other = get_kwargs(ModelConfig)
            other["dtype"]["choices"].remove("half")
            parser.add_argument("--fewer", **other["dtype"])
            other["dtype"]["choices"] += registered()
            parser.add_argument("--open", **other["dtype"])
        """
    )
    assert options.flags["--fewer"].choices == ["auto", "float16"]
    assert options.flags["--open"].choices is None


def test_advice_is_filled_in_from_a_helpers_arguments(read):
    options = read(
        variables='"VLLM_BACKEND": lambda: None,',
        model_fields='''
            def _from_env(self, field, variable):
                """Warn of the deprecation."""
                log.warning("Using %s is deprecated. Please use --x.%s instead.", variable, field)

            def __post_init__(self):
                self._from_env("backend", "VLLM_BACKEND")
        ''',
    )
    assert options.variables["VLLM_BACKEND"].advice == "Please use --x.backend instead"


def test_a_mention_of_deprecation_is_not_one(read):
    options = read(
        model_fields='''
            allow_old: bool = False
            """Whether to allow deprecated methods. The method `x` is deprecated."""
        '''
    )
    assert not options.flags["--allow-old"].deprecated


@pytest.mark.parametrize(
    "files",
    [
        engine_files(arguments="for name in discover(): parser.add_argument(name)"),
        engine_files(arguments="[parser.add_argument(name) for name in NAMES]"),
        engine_files(arguments="elsewhere.add_more(parser)"),
        engine_files(arguments="syntax from the future"),
        {"vllm/__init__.py": ""},
    ],
)
def test_a_layout_that_defeats_the_reader_is_unchecked(scan, index, files):
    index.add("vllm", "2.0", files=files)
    report = scan({"a.sh": "vllm serve m --new-flag 1 --port 1"})
    assert not report.findings
    assert "the flags of vllm 2.0" in [item.what for item in report.unchecked]


def test_an_incomplete_table_of_variables_is_unchecked(scan, index):
    index.add("vllm", "2.0", files=engine_files(variables="**MORE,"))
    report = scan({"a.sh": "export VLLM_LOGING_LEVEL=1"})
    assert not report.findings
    assert [item.what for item in report.unchecked] == ["the environment variables of vllm 2.0"]
