"""Small packages laid out as SGLang is, in each of the ways in which it has declared its flags."""

from textwrap import dedent

_COMMON = {
    "sglang/__init__.py": "",
    "sglang/launch_server.py": "",
    "sglang/srt/parsers.py": """
        class Parser:
            Detectors = {"qwen": object(), "llama": object()}
    """,
    "sglang/compile_kernels.py": """
        import argparse
        from sglang.srt.server_args import ServerArgs

        if __name__ == "__main__":
            parser = argparse.ArgumentParser()
            ServerArgs.add_cli_args(parser)
            parser.add_argument("--timeout", type=int)
            parser.parse_args()
    """,
}

BY_HAND = {
    "sglang/old_tool.py": "",
    "sglang/srt/worker.py": 'enabled = get_bool_env_var("SGL_FAST_PATH")',
    "sglang/srt/metrics.py": """
        Gauge("sglang:queue_size", "Deprecated: use sglang:queued_requests instead.")
        Counter(name="sglang:prompt_tokens_total")
    """,
    "sglang/srt/server_args.py": """
        import argparse
        from dataclasses import dataclass
        from sglang.srt.parsers import Parser

        BACKENDS = ["triton", "old"]

        def add_backends(more):
            BACKENDS.extend(more)

        class DeprecatedAction(argparse.Action):
            def __init__(self, option_strings, dest, nargs=0, **kwargs): ...
            def __call__(self, parser, namespace, values, option_string=None):
                raise ValueError(self.help)

        @dataclass
        class ServerArgs:
            model_path: str
            tp_size: int = 1
            page_size: int = 1
            backend: str = "triton"
            max_loras: int = 8
            enable_old_moe: bool = False

            @staticmethod
            def add_cli_args(parser):
                parser.add_argument("--model-path", "--model", type=str)
                parser.add_argument("--tensor-parallel-size", "--tp-size", type=int, default=1)
                parser.add_argument("--page-size", type=int, default=ServerArgs.page_size)
                parser.add_argument("--backend", choices=BACKENDS, default=ServerArgs.backend)
                parser.add_argument("--tool-call-parser", choices=list(Parser.Detectors.keys()))
                parser.add_argument("--max-loras", type=int, default=8)
                parser.add_argument("--enable-old-moe", action="store_true")
                parser.add_argument("--ep-moe", action=DeprecatedAction, help="Use --ep instead.")
    """,
}

BY_FIELD = {
    "sglang/cli/serve.py": 'own = [word for word in argv if word == "--model-type"]',
    "sglang/multimodal_gen/runtime/server_args.py": """
        parser.add_argument("--model-path")
        parser.add_argument("--num-gpus")
    """,
    "sglang/srt/metrics.py": """
        Gauge(name="sglang:queued_requests")
        Counter(name="sglang:prompt_tokens_total")
        if show_hidden_metrics:
            Gauge(name="sglang:queue_size")
    """,
    "sglang/srt/environ.py": """
        class Envs:
            SGLANG_FAST_PATH = EnvBool(False)
            SGLANG_TOP_K = EnvIntWithAlias(1, deprecated_name="SGLANG_TOPK_COUNT")

        REMOVED_ENVS = {"SGLANG_DELAY": "pass --delay"}
    """,
    "sglang/srt/arg_groups/arg_utils.py": """
        import argparse
        from typing import Annotated

        A = Annotated

        class DeprecatedAction(argparse.Action):
            def __init__(self, option_strings, dest, error_message=None, nargs=0): ...
            def __call__(self, parser, namespace, values, option_string=None):
                warn(self.error_message)

        class DeprecatedAliasAction(argparse.Action): ...
    """,
    "sglang/srt/arg_groups/fields/model.py": """
        from sglang.srt.arg_groups.arg_utils import A

        class Model(Struct):
            model_path: A[str, Arg(aliases=["--model"])]
            tp_size: A[int, Arg(aliases=["--tensor-parallel-size"])] = 1
            page_size: A[Optional[int], Arg(fallback=64)] = None
            backend: A[Literal["triton", "new"], "The kernels."] = "triton"
            max_device_loras: A[int, "How many."] = 8
            moe_runner: A[str, "Which."] = "auto"
            trust_remote_code: A[bool, "Whether."] = False
            lora_paths: A[Optional[list[str]], "Where."] = None
            stat_loggers: A[dict, Arg(no_cli=True)] = None
            tool_call_parser: Optional[str] = None
    """,
    "sglang/srt/server_args.py": """
        from sglang.srt.arg_groups.arg_utils import DeprecatedAction, DeprecatedAliasAction
        from sglang.srt.arg_groups.fields.model import Model
        from sglang.srt.parsers import Parser

        REMOVED_FLAGS = {"--enable-old-moe": "use --moe-runner old"}
        RENAMED_KWARGS = {"max_loras": "max_device_loras"}

        class ServerArgs:
            @staticmethod
            def add_cli_args(parser):
                add_cli_args_from_dataclass(parser, ServerArgs)
                parser.add_argument("--tool-call-parser", choices=["auto"] + list(Parser.Detectors))
                parser.add_argument("--config")
                for flag, advice in REMOVED_FLAGS.items():
                    parser.add_argument(flag, action=DeprecatedAction, error_message=f"{advice}.")
                parser.add_argument(
                    "--max-loras", type=int, action=DeprecatedAliasAction,
                    new_flag="--max-device-loras", dest="max_device_loras",
                )
                parser.add_argument(
                    "--runner-kind", action=DeprecatedAliasAction, new_flag="--moe-runner"
                )

        _annotations, _defaults = collect_input_fields([Model])
        ServerArgs = msgspec.defstruct("ServerArgs", _annotations)
    """,
}


def add_sglang_releases(index):
    for version, files in (("0.5.0", BY_HAND), ("1.0.0", BY_FIELD)):
        files = {name: dedent(text) for name, text in {**_COMMON, **files}.items()}
        index.add("sglang", version, files=files)
