"""A small package laid out as vLLM is, with the ways in which vLLM declares its options."""

from textwrap import dedent, indent

_FILES = {
    "vllm/__init__.py": "",
    "vllm/config/__init__.py": "from .engine import ModelConfig, VllmConfig",
    "vllm/config/engine.py": """
        from typing import TYPE_CHECKING, Any, Literal
        from vllm.config.utils import config

        if TYPE_CHECKING:
            Method = Literal["awq"]
        else:
            Method = Any
        Half = Literal["half", "float16"]
        DType = Literal["auto", Half]

        @config
        class ModelConfig:
            model: str = "m"
            dtype: DType = "auto"
            quantization: Method | None = None
            tokenizer_mode: Literal["auto", "slow"] | str = "auto"
            max_model_len: int = 1
            max_num_seqs: int = 1
            enforce_eager: bool = False
            served_model_name: list[str] | None = None
            hf_overrides: dict[str, Any] = None
            @model_fields

        @config
        class PassConfig:
            fuse_norm: bool = False
            @pass_fields

        @config
        class CompilationConfig:
            custom_ops: list[str] = None
            cache_format: Literal["binary", "unpacked"] = "binary"
            inductor_config: dict = None
            pass_config: PassConfig = None

        @config
        class VllmConfig:
            compilation_config: "CompilationConfig" = None
    """,
    "vllm/engine/arg_utils.py": """
        import argparse
        from vllm.config import ModelConfig, VllmConfig
        from vllm.platforms import current_platform
        from vllm.utils.argparse_utils import FlexibleArgumentParser

        class EngineArgs:
            max_model_len: int = ModelConfig.max_model_len

            @staticmethod
            def add_cli_args(parser):
                model = get_kwargs(ModelConfig)
                group = parser.add_argument_group("model")
                for name, keywords in model.items():
                    group.add_argument("--" + name.replace("_", "-"), **keywords)
                root = get_kwargs(VllmConfig)
                group.add_argument("--compilation-config", "-cc", **root["compilation_config"])
                parser.add_argument("--tensor-parallel-size", "-tp", type=int)
                parser.add_argument("--disable-log-stats", action="store_true")
                parser.add_argument("--enable-log-requests", action=argparse.BooleanOptionalAction)
                @arguments
                current_platform.pre_register_and_update(parser)
                return parser
    """,
    "vllm/entrypoints/cli/serve.py": """
        from vllm.entrypoints.cli_args import make_arg_parser

        class ServeSubcommand:
            def subparser_init(self, subparsers):
                return make_arg_parser(subparsers.add_parser("serve"))
    """,
    "vllm/entrypoints/cli_args.py": """
        from vllm.engine.arg_utils import EngineArgs

        class BaseFrontendArgs:
            host: str | None = None

            @classmethod
            def add_cli_args(cls, parser):
                for key, value in get_kwargs(cls).items():
                    parser.add_argument(*value.pop("flags", []), f"--{key}", **value)
                return parser

        class FrontendArgs(BaseFrontendArgs):
            port: int = 8000

        def make_arg_parser(parser):
            parser.add_argument("model_tag", nargs="?")
            parser.add_argument("--config")
            return EngineArgs.add_cli_args(FrontendArgs.add_cli_args(parser))
    """,
    "vllm/entrypoints/openai/api_server.py": """
        from vllm.entrypoints.cli_args import make_arg_parser

        if __name__ == "__main__":
            parser = make_arg_parser(FlexibleArgumentParser())
            parser.add_argument("--only-as-module")
            serve(parser.parse_args())
    """,
    "vllm/envs.py": """
        environment_variables = {
            "VLLM_LOGGING_LEVEL": lambda: None,
            "VLLM_DP_SIZE": lambda: None,
            @variables
        }
    """,
    "vllm/worker.py": 'import os\nos.getenv("VLLM_LOGGING_LEVELS")',
    "vllm/utils/argparse_utils.py": """
        class FlexibleArgumentParser:
            def parse_args(self, args):
                return ["--optimization-level" if arg == "-O" else arg for arg in args]
            @parser
    """,
}
_SLOTS = ("model_fields", "pass_fields", "arguments", "variables", "parser")


def engine_files(**slots):
    """The release's files. Each keyword is code for the line `@keyword` above."""
    assert slots.keys() <= set(_SLOTS)

    def fill(line):
        slot = line.strip().removeprefix("@")
        if slot not in _SLOTS or "@" not in line:
            return line
        return indent(dedent(slots.get(slot, "")), line[: line.index("@")])

    return {name: "\n".join(map(fill, dedent(text).split("\n"))) for name, text in _FILES.items()}


def add_releases(index):
    """`--old-flag`, `enable_fusion` and `VLLM_OLD` are deprecated in 1.1 and gone from 1.2.1."""
    first = engine_files(
        arguments="""
            parser.add_argument("--old-flag")
            parser.add_argument("--max-model")
            parser.add_argument("--disable-log-requests", action="store_true")
            parser.add_argument("--mode", choices=["fast", "slow"])
        """,
        pass_fields="enable_fusion: bool = False",
        variables='"VLLM_OLD": lambda: None,',
    )
    deprecating = engine_files(
        arguments="""
            parser.add_argument("--old-flag", deprecated=True, help="Use --dtype instead.")
            parser.add_argument("--mode", choices=["fast", "slow"])
        """,
        pass_fields='''
            enable_fusion: bool = False
            """Deprecated in: v1.1. Use fuse_norm instead. Will be removed."""
        ''',
        variables="""
            # Deprecated: renamed to VLLM_DP_SIZE.
            "VLLM_OLD": lambda: None,
        """,
    )
    last = engine_files(arguments='parser.add_argument("--mode", choices=["fast"])')
    releases = {"1.0": first, "1.1": deprecating, "1.2": deprecating, "1.2.1": last, "2.0": last}
    for version, files in releases.items():
        index.add("vllm", version, files=files)
