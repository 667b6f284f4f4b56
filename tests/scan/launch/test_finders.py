"""An idiom has `--old-flag` where vLLM would get it. A near miss has it where it wouldn't."""

import codecs
from textwrap import dedent

import pytest
from support.fake_engine import add_releases

SHELL = {
    "continued": "vllm serve m \\\n  --port 1 \\\n  --old-flag 1 > log 2>&1 &",
    "continued without a blank": "docker run vllm/vllm-openai:v1\\\n  --old-flag 1",
    "after a redirection": "vllm serve m 2>&1 \\\n --old-flag 1",
    "module": "python3 -u -m vllm.entrypoints.openai.api_server --old-flag 1",
    "launchers": "cd x && nohup srun -N2 uv run /opt/bin/vllm serve m --old-flag=1 | tee log",
    "underscores": "vllm serve m --old_flag 1",
    "array": 'A=(--port 1)\nA+=(\n  # note\n  --old-flag 1\n)\nvllm serve m "${A[@]}"',
    "guarded array": 'A=(--old-flag 1)\nvllm serve m ${A[@]+"${A[@]}"}',
    "element": 'A=(--port 1)\nA[2]=--old-flag\nvllm serve m "${A[@]}"',
    "keyed element": 'declare -A A=([p]="--port 1"\n[d]="--old-flag 1")\nvllm serve m ${A[d]}',
    "job array": 'A=("--port 1"\n"--old-flag 1")\nvllm serve m ${A[$SLURM_ARRAY_TASK_ID]}',
    "counter": 'A=(m "--old-flag 1")\nfor ((i=0; i<2; i++)); do\nvllm serve ${A[$i]}\ndone',
    "name reference": 'A=(--old-flag 1)\nf() { local -n a=$1; vllm serve m "${a[@]}"; }\nf A',
    "written by reference": 'f() { local -n a=$1; a=(--old-flag); }\nf A\nvllm serve m "${A[@]}"',
    "requoted": 'C=(vllm serve m --old-flag 1)\nprintf -v S "%q " "${C[@]}"\nsrun bash -c "$S"',
    "module by path": "python /opt/vllm/entrypoints/openai/api_server.py --old-flag 1",
    "docker create": "docker create vllm/vllm-openai m --old-flag 1",
    "kubectl run": "kubectl run x --image=vllm/vllm-openai:v1 -- m --old-flag 1",
    "command in an array": 'C=(vllm serve m)\n[[ $X ]] && C+=(--old-flag 1)\nexec "${C[@]}"',
    "string": 'A="--port 1"\nA="$A --old-flag 1"\nvllm serve m $A',
    "eval": 'C="vllm serve \\"$M\\""\nC+=" --old-flag 1"\neval "$C"',
    "if": 'if x; then\nA="--old-flag 1"\nelse\nA="--port 1"\nfi\nvllm serve m $A',
    "else": 'if x; then\nA="--port 1"\nelse\nA="--old-flag 1"\nfi\nvllm serve m $A',
    "case": 'case $1 in\na) A=(--old-flag 1);;\n*) A=();;\nesac\nvllm serve m "${A[@]}"',
    "loop": 'for a in "--port 1" "--old-flag 1"; do\nvllm serve m $a\ndone',
    "default": "vllm serve m ${EXTRA:---old-flag 1}",
    "assigned default": ': "${EXTRA:=--old-flag 1}"\nvllm serve m $EXTRA',
    "alternative": 'vllm serve m ${X:+--old-flag "$X"}',
    "function": 'up() {\n  local m=$1; shift\n  vllm serve $m "$@"\n}\nup m --old-flag 1',
    "uncalled function": "function up {\n  vllm serve m --old-flag 1\n}",
    "set": 'set -- --old-flag 1\nvllm serve m "$@"',
    "bash -c": "srun bash -lc '\n  cd /x\n  vllm serve m --old-flag 1\n'",
    "bash -c with variables": 'srun bash -c "\n  X=\\$(id)\n  vllm serve $M \\\n  --old-flag 1"',
    "ssh": 'ssh host "vllm serve m --old-flag 1"',
    "wrap": 'J=$(sbatch --wrap="vllm serve m --old-flag 1")',
    "here-document": "ssh host bash <<EOF\n  echo $X\n  vllm serve $M \\\\\n  --old-flag 1\nEOF",
    "quoted here-document": "cat <<'EOF' > run.sh\nvllm serve $M \\\n --old-flag 1\nEOF",
    "piped here-document": "cat <<-EOF | sbatch\n\tvllm serve m --old-flag 1\n\tEOF",
    "read": "read -r -d '' C <<EOF\nvllm serve m --old-flag 1\nEOF\nbash -c \"$C\"",
    "manifest": "kubectl apply -f - <<EOF\napiVersion: v1\nimage: vllm/vllm-openai:$T\n"
    "args: [--old-flag, '1']\nEOF",
    "written options": "cat > $D/c.yaml <<EOF\nold-flag: 1\nEOF\nvllm serve m --config $D/c.yaml\n"
    "cat > $D/c.yaml <<EOF\nport: 1\nEOF",
    "docker": "I=vllm/vllm-openai:v1\ndocker run --name vllm -v vllm:/x --rm $I m --old-flag 1",
    "docker entry point": "docker run --entrypoint vllm my/image serve m --old-flag 1",
    "docker image at run time": "docker run --rm $VLLM_IMAGE --model m --old-flag 1",
    "apptainer": "apptainer run --nv $DIR/vllm-openai_v1.sif --model m --old-flag 1",
    "program at run time": '"$VLLM_BIN" serve m --old-flag 1',
    "program that is looked up": "$(command -v vllm) serve m --old-flag 1",
    "uv tool": "uvx vllm@1.0 serve m --old-flag 1",
    "runtime in a variable": "sudo $DOCKER run vllm/vllm-openai m --old-flag 1",
    "written unit": "tee /etc/a.service <<EOF\n[Unit]\nDescription=it's vllm\n[Service]\n"
    "ExecStart=vllm serve m --old-flag 1\nEOF",
    "comment in backticks": "vllm serve m `# why` \\\n  --old-flag 1",
    "other scripts": "echo 'é 日本語 🙂'\nvllm serve m \\\n --old-flag 1",
    "template": "{% if x %}\nvllm serve {{ model }} --old-flag {{ n }}\n{% endif %}",
}

BASE = """
    metadata: {name: llm}
    containers:
    - {name: server, image: vllm/vllm-openai}
    - {name: metrics, image: other/exporter}
"""
APPEND = "{op: add, path: /spec/containers/%d/args/-, value: %s}"

FILES = {
    "json patch": {
        "z/base.yaml": BASE,
        "kustomization.yaml": "patches:\n- target: {name: llm}\n  patch: |\n"
        f"    - {APPEND % (0, '--port')}\n    - {APPEND % (0, '--old-flag=1')}",
    },
    "json patch in a file": {
        "z/base.yaml": BASE,
        "o/kustomization.yaml": "patches:\n- {path: a.json, target: {name: llm}}",
        "o/a.json": '[{"op": "add", "path": "/spec/containers/0/args", "value": ["--old-flag"]}]',
    },
    "json patch of a command": {
        "a.yaml": "- op: add\n  path: /c/0/command\n  value: [vllm, serve,\n   --old-flag]"
    },
    "json patch of an unknown target": {
        "z/base.yaml": BASE,
        "a.yaml": f"- {APPEND % (0, '--max-num-seqs=1')}\n- {APPEND % (0, '--old-flag=1')}",
    },
    "strategic merge": {
        "z/base.yaml": BASE,
        "a.yaml": "metadata: {name: llm}\ncontainers:\n- name: server\n  args: [--old-flag]",
    },
    "strategic merge that starts with the model": {
        "z/base.yaml": BASE,
        "a.yaml": "metadata: {name: llm}\ncontainers:\n- {name: server, args: [/m, --old-flag]}",
    },
    "kserve patch": {
        "z/base.yaml": "metadata: {name: a}\npredictor: {model: {modelFormat: {name: vLLM}}}",
        "a.yaml": "metadata: {name: a}\npredictor:\n  model: {args: [--old-flag]}",
    },
    "makefile shell": {"Makefile": "V := $(shell which vllm)\nup:\n\t$(V) serve m --old-flag 1"},
    "kserve": {"a.yaml": "model:\n  modelFormat: {name: vLLM}\n  args: [--old-flag]"},
    "workload's name": {
        "a.yaml": "metadata: {name: vllm-7b}\ncontainers:\n- image: my/llm\n"
        "  args: [--max-num-seqs=1, --old-flag=1]"
    },
    "values in a string": {"app.yaml": "values: |\n  vllm:\n    extraArgs: [--old-flag]"},
    "chart's name": {"charts/vllm/values.yaml": "extraArgs: [--old-flag]"},
    "built image": {
        "Dockerfile": "FROM vllm/vllm-openai",
        "compose.yaml": "services:\n  a: {build: ., command: --max-num-seqs 1 --old-flag 1}",
    },
    "compose with what a shell would refuse": {
        "c.yaml": "services:\n  a:\n    image: vllm/vllm-openai\n"
        "    command: --host <name> --served-model-name a(b)\n      --old-flag 1"
    },
    "ansible": {
        "a.yaml": "- docker_container:\n    image: vllm/vllm-openai\n    command: --old-flag"
    },
    "docker in a list": {"a.yaml": "runcmd:\n- [docker, run, vllm/vllm-openai, --old-flag]"},
    "unknown suffix": {"serve-3.1": "#!/bin/bash\nvllm serve m --old-flag 1"},
    "makefile function": {"Makefile": "up:\n\tvllm serve m $(if $(Q),-q $(Q),) --old-flag 1"},
    "makefile, set later": {"Makefile": "up:\n\tvllm serve m $(A)\nA = --old-flag 1"},
    "systemd drop-in": {"a.service.d/b.conf": "[Service]\nExecStart = vllm serve m --old-flag 1"},
    "sourced": {
        "bin/run.sh": 'source "$(dirname "$0")/../lib/args.sh"\nvllm serve m "${A[@]}"',
        "lib/args.sh": "A=(\n--old-flag 1)",
    },
    "called script": {"a.sh": "bash ./b.sh m --old-flag 1 # vllm", "b.sh": 'vllm serve "$@"'},
    "sourcing a launcher": {
        "job.sh": "A=(--old-flag 1)\n. ./mid.sh",
        "mid.sh": ". ./lib.sh",
        "lib.sh": 'vllm serve m "${A[@]}"',
    },
    "exported to a script": {"a.sh": "export A=--old-flag\n./b.sh", "b.sh": "vllm serve m $A"},
    "entry point script": {
        "Dockerfile": 'FROM x\nENTRYPOINT ["/run.sh"]\nCMD ["--old-flag", "1"]',
        "run.sh": 'exec vllm serve m "$@"',
    },
    "mounted options file": {
        "a.sh": "docker run -v $PWD/m.yaml:/etc/config.yaml vllm/vllm-openai "
        "--config /etc/config.yaml",
        "m.yaml": "old-flag: 1",
    },
    "json manifest": {
        "a.json": '{"apiVersion": "v1", "image": "vllm/vllm-openai",\n\t"args": ["--old-flag"]}'
    },
    "compose override": {"c.yaml": "services:\n  vllm:\n    command: org/model-7b --old-flag 1"},
    "helm override": {
        "values.yaml": "image: vllm/vllm-openai",
        "values-prod.yaml": "extraArgs: [--max-num-seqs=1, --old-flag=1]",
    },
    "no suffix": {"serve": "#!/usr/bin/env bash\nvllm serve m --old-flag 1"},
    "options file": {"a.sh": "vllm serve --config /etc/m.yaml", "x/m.yaml": "port: 1\nold-flag: 1"},
    "options file alone": {"m.yaml": "max-model-len: 1\nmax-num-seqs: 2\nold-flag: 1"},
    "kubernetes": {
        "pod.yaml": """
            containers:
            - image: private/server
              command: [vllm, serve]
              args:
              - $(MODEL)
              - "--old-flag"
        """
    },
    "kubernetes image": {"a.yml": "image: vllm/vllm-openai:v1\nargs:\n- m\n- --old-flag=1"},
    "kubernetes shell": {
        "pod.yaml": """
            command: ["/bin/sh", "-c"]
            args:
            - >-
              ray start;
              vllm serve m
              --port 1
              --old-flag 1
        """
    },
    "kubernetes env": {
        "pod.yaml": """
            command: [sh, -c, "vllm serve m $EXTRA"]
            env:
            - name: EXTRA
              value: --old-flag 1
        """
    },
    "config map": {
        "a.yaml": """
            data:
              m.yaml: |
                old-flag: 1
            ---
            command: [vllm, serve, --config, /etc/m.yaml]
        """
    },
    "compose": {
        "compose.yaml": """
            x-base: &base
              image: vllm/vllm-openai:${TAG:-v1}
            services:
              llm:
                <<: *base
                command: |
                  --model ${MODEL} --dtype ${DTYPE}
                  --old-flag 1
        """
    },
    "compose shell": {
        "compose.yaml": """
            services:
              llm:
                build: .
                entrypoint: bash -c
                command:
                - |
                  A="--old-flag 1"
                  vllm serve $$MODEL $$A
        """
    },
    "compose shell in a string": {
        "compose.yaml": """
            services:
              llm:
                command: >
                  bash -c "A='--old-flag 1' &&
                  vllm serve $$MODEL $$A"
        """
    },
    "helm values": {
        "values.yaml": """
            image: {repository: vllm/vllm-openai, tag: v1}
            server:
              extraArgs: ["--old-flag 1"]
        """
    },
    "helm string": {
        "v.yaml": 'vllm:\n  extraArgs: -cc {"custom_ops":[]} --max-num-seqs 1 --old-flag 1'
    },
    "named container": {"v.yaml": "name: vllm\nimage: llm-d/cuda\nargs:\n- --old-flag=1"},
    "custom resource": {"v.yaml": "spec:\n  engine: VLLM\n  args:\n  - --old-flag=1"},
    "helm template": {
        "t.yaml": """
            {{- /* a comment
            over lines */}}
            image: "{{ .Values.image }}:{{ required "no tag" .Values.tag }}"
            labels: {{- include "labels" . | nindent 2 }}
              a: b
            command:
            - vllm
            - serve
            - --dtype
            - {{ .Values.dtype | quote }}
            {{- if .Values.old }}
            - --old-flag
            {{- end }}
        """
    },
    "workflow": {
        ".github/workflows/ci.yml": """
            jobs:
              build:
                steps:
                - name: Start vllm serve --for-real
                  run: |
                    vllm serve ${{ matrix.model }} \\
                      --old-flag 1 &
        """
    },
    "script lines": {".gitlab-ci.yml": 'a:\n  script:\n  - A="--old-flag 1"\n  - vllm serve m $A'},
    "dockerfile": {
        "Dockerfile": """
            FROM python:3 AS base
            ENTRYPOINT ["vllm", "serve"]
            FROM base
            CMD ["m", \\
              # why
              "--old-flag", "1"]
        """
    },
    "dockerfile image": {
        "gpu.Dockerfile": 'ARG V=v1\nFROM vllm/vllm-openai:${V}\nCMD ["--old-flag", "1"]'
    },
    "dockerfile shell": {
        "Dockerfile.gpu": 'FROM x\nENV A=1 \\\n  B="--old-flag 1"\nCMD vllm serve m \\\n $B'
    },
    "dockerfile here-document": {
        "Dockerfile": "FROM x\nCOPY <<EOF /run.sh\nvllm serve m --old-flag 1\nEOF\n"
    },
    "makefile": {
        "Makefile": "A ?= --port 1\nA += --old-flag 1\nup:\n\t@vllm serve $(M) \\\n\t $(A)"
    },
    "systemd": {
        "llm.service": '[Service]\nEnvironment="A=--old-flag 1"\nExecStart=/bin/vllm serve m $A'
    },
    "sourced through a variable": {
        "job.sh": 'source "$PROFILE"\nvllm serve m "${A[@]}"',
        "profiles/a.sh": "A=(\n  --port 1\n  --old-flag 1\n)",
    },
    "environment file": {
        "c.yaml": "services:\n  a: {image: vllm/vllm-openai, command: 'm ${MORE_ARGS}'}",
        ".env": 'MORE_ARGS="--old-flag 1"',
    },
    "after a schema that is too long to read": {
        "all.yaml": "schema:\n  openAPIV3Schema:\n"
        + f"    description: {'long ' * 200}\n\n" * 2100
        + "---\nimage: vllm/vllm-openai\nargs:\n- --old-flag=1"
    },
    "python list built in steps": {
        "a.py": """
            BASE = [sys.executable, "-m", "vllm.entrypoints.openai.api_server"]
            def start(port, old):
                command = [*BASE, "--port", str(port)]
                if old:
                    command += ["--old-flag", f"{old}"]
                subprocess.Popen(command)
        """
    },
    "python string": {
        "a.py": """
            command = (
                f"CUDA_VISIBLE_DEVICES={é} vllm serve {model} "
                f"--port {port} "
            )
            command += "--old-flag 1"
            subprocess.run(command, shell=True)
        """
    },
    "python split": {"a.py": 'Popen(shlex.split("vllm serve {} --old-flag 1".format(model)))'},
    "python arguments": {"a.py": 'create_subprocess_exec("vllm", "serve", m,\n"--old-flag", "1")'},
    "python docker": {"a.py": 'run(["docker", "run", "vllm/vllm-openai",\n"--old-flag", "1"])'},
    "python keywords": {
        "a.py": "from ray.serve.llm import LLMConfig\nLLMConfig(engine_kwargs=dict(\nold_flag=1))"
    },
    "python dictionary": {"a.py": 'config = {"vllm_kwargs": {"port": 1,\n"old_flag": 1}}'},
    "yaml keywords": {"a.yaml": "llm_configs:\n- engine_kwargs:\n    old_flag: false"},
    "keywords by engine": {
        "a.yaml": "engine_kwargs:\n  vllm:\n    old_flag: 1\n  sglang: {a_b: 1}"
    },
    "hydra override": {"a.sh": "python -m rl \\\n +rollout.engine_kwargs.vllm.old_flag=1"},
    "helm define": {
        "templates/_helpers.tpl": '{{- define "a.args" -}}\n- --port=1\n{{- if .Values.old }}\n'
        "- --old-flag=1\n{{- end }}\n{{- end }}",
        "templates/a.yaml": 'command: [vllm, serve]\nargs:\n{{- include "a.args" . | nindent 2 }}',
    },
    "helm define that is included at run time": {
        "templates/_helpers.tpl": '{{ define "a" }}\nvllm serve m \\\n{{- if .old }}\n'
        " --old-flag 1 \\\n{{- end }}\n --port 1\n{{ end }}"
    },
    "helm list": {"_a.tpl": '{{ define "vllm.args" }}\n{{ $a = append $a "--old-flag" }}{{ end }}'},
    "command of several lines": {"a.yaml": "startCommand: |\n  vllm serve m\n  --old-flag 1"},
    "arithmetic in a here-document": {
        "a.sh": "C=$(cat <<EOF\nif (( A < $B )); then\nvllm serve m --old-flag 1\nfi\nEOF\n)\n"
        'bash -c "$C"'
    },
    **{name: {"run.sh": script} for name, script in SHELL.items()},
}

NEAR_MISSES = {
    "python prose": {
        "a.py": """
            "vllm serve m --old-flag 1"
            print("vllm serve m --old-flag 1")
            raise ValueError("Start it with vllm serve m --old-flag 1")
        """
    },
    "python for some releases": {
        "a.py": 'c = ["vllm", "serve"]\nif vllm_version < 2:\n  c.append("--old-flag=1")\nrun(c)'
    },
    "python key taken out": {"a.py": 'vllm_kwargs = {"old_flag": 1}\nvllm_kwargs.pop("old_flag")'},
    "null keyword": {"a.yaml": "vllm_kwargs: {old_flag: null}"},
    "another engine's keywords": {"a.yaml": "backend: sglang\nengine_kwargs: {old_flag: 1}"},
    "patch of a sidecar": {
        "base.yaml": BASE,
        "a.yaml": "metadata: {name: llm}\ncontainers:\n- name: metrics\n  args: [--old-flag]",
        "kustomization.yaml": "patches:\n- target: {name: llm}\n"
        f"  patch: '[{APPEND % (1, '--old-flag')}]'",
    },
    "patch where nothing runs vllm": {"a.yaml": f"- {APPEND % (0, '--old-flag')}"},
    "a flag that many programs have": {
        "base.yaml": BASE,
        "dns.yaml": "extraArgs: [--enforce-eager=true, --dry-run]",
    },
    "another chart's template": {"base.yaml": BASE, "t.yaml": "args: [--some-flag"},
    "comment": {"a.sh": "vllm serve m # --old-flag\n# vllm serve m --old-flag"},
    "echo": {"a.sh": 'echo vllm serve --old-flag; log_info "vllm serve --old-flag"'},
    "pkill": {"a.sh": 'pkill -f "vllm serve --old-flag"'},
    "usage": {"a.sh": "cat <<EOF\nUsage: vllm serve --old-flag\nEOF"},
    "router": {"a.sh": "vllm-router --old-flag 1; vllm bench serve --old-flag 1"},
    "next command": {"a.sh": "vllm serve m && other --old-flag | tee --old-flag"},
    "launcher's own": {"a.sh": "srun --old-flag vllm serve m"},
    "overwritten": {"a.sh": "A=--old-flag\nA=--enforce-eager\nvllm serve m $A"},
    "other branch": {"a.sh": "if x; then A=--old-flag; other $A; else vllm serve m $A; fi"},
    "paired branches": {
        "a.sh": "if x; then C=other; A=--old-flag; else C='vllm serve'; A=m; fi\n$C $A"
    },
    "local": {"a.sh": "f() { local A=--old-flag; }\nf\nvllm serve m $A"},
    "marker value": {"a.sh": 'D=${D:-none}\n[ "$D" != none ] && A="--dtype $D"\nvllm serve m $A'},
    "replaced marker": {"a.sh": "D=any\ncase $D in any) D=$(x);; esac\nvllm serve m --dtype $D"},
    "marker in an if": {"a.sh": "D=any\nif [ $D = any ]; then D=half; fi\nvllm serve m --dtype $D"},
    "other key": {"a.sh": "declare -A A=([r]=--old-flag [s]=m)\nK=s\nvllm serve ${A[$K]}"},
    "other kind of element": {"a.sh": "declare -A A=([a]=8 [b]=half)\nvllm serve --dtype ${A[$K]}"},
    "own program": {"c.yaml": "services:\n  vllm:\n    command: scripts/start --old-flag 1"},
    "not exported": {"a.sh": "A=--old-flag\nbash b.sh m", "b.sh": "vllm serve m $A"},
    "block comment": {"a.sh": ": <<'END'\nvllm serve m --old-flag\nEND"},
    "no entry point": {
        "Dockerfile": 'FROM vllm/vllm-openai\nENTRYPOINT []\nCMD ["app", "--old-flag"]',
        "c.yaml": "image: vllm/vllm-openai\nentrypoint: []\ncommand: [app, --old-flag]",
    },
    "inside a value": {"a.sh": "vllm serve m --served-model-name 'a --old-flag'"},
    "docker shell": {"a.sh": "docker run --entrypoint bash vllm/vllm-openai x.sh --old-flag"},
    "docker name": {"a.sh": "docker run --name vllm other/image --old-flag 1"},
    "tgi": {
        "compose.yaml": "services:\n  vllm: {image: vllm/vllm-openai, command: --port 1}\n"
        "  tgi: {image: hf/tgi, command: --old-flag 1 --max-model-len 1 --max-num-seqs 1}"
    },
    "sidecar": {"v.yaml": "image: vllm/vllm-openai\nrouter:\n  extraArgs: [--old-flag]"},
    "other command": {"v.yaml": "image: vllm/vllm-openai\ncommand: [ray]\nargs: [--old-flag]"},
    "false option": {"a.sh": "vllm serve --config m.yaml", "m.yaml": "old-flag: false"},
    "other options": {"m.yaml": "pull-request-limit: 1\nsome-other-key: 2\nold-flag: 1"},
    "prose": {"a.md": "vllm serve --old-flag", "a.yaml": "description: vllm serve --old-flag"},
    "new entry point": {
        "Dockerfile": 'FROM vllm/vllm-openai\nENTRYPOINT ["app"]\nCMD ["--old-flag"]'
    },
}

VARIABLES = {
    "os.environ": {"a.py": 'x = 1\nos.environ["VLLM_OLD"] = "1"'},
    "ray": {"a.py": 'ray.init(runtime_env={"env_vars": {\n"VLLM_OLD": "1"}})'},
    "export": {"a.sh": "x\nexport A=1 VLLM_OLD=1"},
    "later export": {"a.sh": "VLLM_OLD=1\nexport VLLM_OLD"},
    "prefix": {"a.sh": "A=1 \\\nVLLM_OLD=1 python app.py"},
    "env": {"a.sh": "env VLLM_OLD=1 app"},
    "all exported": {"a.sh": "set -a\nVLLM_OLD=1"},
    "docker": {"a.sh": "docker run -e VLLM_OLD=1 image"},
    "docker, joined": {"a.sh": "docker run -eVLLM_OLD=1 image"},
    "srun": {"a.sh": "srun --export=ALL,VLLM_OLD=1 app"},
    "sbatch": {"a.sbatch": "#!/bin/sh\n#SBATCH --export=ALL,VLLM_OLD=1"},
    "apptainer": {"a.sh": "export APPTAINERENV_VLLM_OLD=1"},
    "kubernetes": {"a.yaml": "env:\n- name: VLLM_OLD\n  value: '1'"},
    "json patch": {"a.yaml": "- {op: add, path: /c/0/env/-, value: {name: VLLM_OLD, value: '1'}}"},
    "generated config map": {"kustomization.yaml": "literals:\n- VLLM_OLD=1"},
    "compose list": {"a.yaml": "environment:\n- VLLM_OLD=1"},
    "compose mapping": {"a.yaml": "environment:\n  VLLM_OLD: 1"},
    "dockerfile": {"Dockerfile": "FROM x\nENV A=1 \\\n VLLM_OLD=1"},
    "old dockerfile": {"Dockerfile": "FROM x\nENV VLLM_OLD 1"},
    "dotenv": {"prod.env": "A=1\nVLLM_OLD=1"},
    "systemd": {"a.service": "[Service]\nEnvironment=A=1 VLLM_OLD=1"},
}


@pytest.fixture(autouse=True)
def releases(index):
    add_releases(index)


def where_written(files, *words):
    return next(
        (name.rpartition("/")[2], number)
        for name, text in files.items()
        for number, line in enumerate(dedent(text).lstrip("\n").split("\n"), 1)
        if any(word in line for word in words)
    )


def places(report):
    return [(found.code, found.path.name, found.line) for found in report.findings]


@pytest.mark.parametrize("files", FILES.values(), ids=FILES)
def test_a_removed_flag_is_found_where_it_is_written(scan, files):
    report = scan(files)
    assert places(report) == [("unknown-flag", *where_written(files, "old-flag", "old_flag"))]
    assert not [item for item in report.unchecked if "run time" not in item.why]


@pytest.mark.parametrize("files", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_what_vllm_never_gets_is_left_alone(scan, files):
    report = scan(files, previous="1.0")
    assert places(report) == []
    assert not [item for item in report.unchecked if "run time" not in item.why]


@pytest.mark.parametrize("files", VARIABLES.values(), ids=VARIABLES)
def test_a_removed_variable_is_found_where_it_is_set(scan, files):
    report = scan(files, previous="1.0")
    assert places(report) == [("unknown-env-var", *where_written(files, "VLLM_OLD"))]


@pytest.mark.parametrize(
    ("values", "is_reported"),
    [
        ("image: {repository: vllm/vllm-openai}\nextraArgs: [--never-seen]", True),
        ("model:\n  vllmConfig:\n    extraArgs: [--never-seen]", True),
        ("services:\n  a: {image: '${I:-vllm/vllm-openai}', command: --never-seen}", True),
        ("image: vllm/vllm-openai\nmetrics:\n  extraArgs: [--never-seen]", False),
        ("image: vllm/vllm-openai\ndownloadArgs: [--never-seen]", False),
        ("image: dynamo/vllm-runtime\nvllm:\n  extraArgs: [--never-seen]", False),
        ("vllm:\n  command: [app]\n  extraArgs: [--never-seen]", False),
        ("vllm:\n  image: my/vllm-fork\n  extraArgs: [--never-seen]", False),
    ],
)
def test_a_flag_that_never_existed_is_reported_only_in_the_servers_list(scan, values, is_reported):
    assert bool(scan({"values.yaml": values}).findings) == is_reported


@pytest.mark.parametrize(
    "files",
    [
        {"a.sh": "vllm serve m --omni --old-flag 1"},
        {"a.yaml": "modelFormat: {name: huggingface}\nargs: [--backend=vllm, --old-flag=1]"},
    ],
)
def test_a_wrappers_flag_is_reported_only_if_the_old_release_had_it(scan, files):
    assert not scan(files).findings
    assert len(scan(files, previous="1.0").findings) == 1


def test_a_patch_may_append_a_flag_and_its_value_apart(scan):
    patch = f"- {APPEND % (0, '--dtype')}\n- {APPEND % (0, 'fp9')}"
    kustomization = "patches:\n- {path: a.yaml, target: {name: llm}}"
    report = scan({"base.yaml": BASE, "a.yaml": patch, "kustomization.yaml": kustomization})
    assert places(report) == [("bad-flag-value", "a.yaml", 2)]


def _libraries(line):
    files = {f"s{n}.sh": f"{line}\n" + f". s{n + 1}.sh\n" * 10 for n in range(12)}
    return {**files, "run.sh": ". s0.sh\nvllm serve m $A", "s12.sh": "A=--old-flag"}


def test_libraries_that_source_each_other_many_times_are_followed(scan):
    report = scan(_libraries("B=1"))
    assert (places(report), report.unchecked) == ([("unknown-flag", "s12.sh", 1)], ())


def test_libraries_that_change_a_variable_each_time_are_refused(scan):
    (item,) = scan(_libraries("B+=1")).unchecked
    assert (item.what, "over 100 times" in item.why) == ("run.sh", True)


def test_files_that_source_each_other_are_read_once(scan):
    files = {"a.sh": ". b.sh\nvllm serve m $A", "b.sh": ". a.sh\nA=--old-flag"}
    assert places(scan(files)) == [("unknown-flag", "b.sh", 2)]


def test_a_variable_that_is_not_exported_is_the_scripts_own(scan):
    files = {"a.sh": "VLLM_OLD=1 B=2\necho $VLLM_OLD", "Dockerfile": "FROM x\nARG VLLM_OLD=1"}
    assert places(scan(files, previous="1.0")) == []


@pytest.mark.parametrize("idiom", ["continued", "here-document", "kubernetes shell", "dockerfile"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_a_file_saved_on_windows_reads_the_same(scan, idiom, mark, encoding):
    saved = {
        name: mark + dedent(text).strip().replace("\n", "\r\n").encode(encoding)
        for name, text in FILES[idiom].items()
    }
    assert places(scan(saved)) == [("unknown-flag", *where_written(FILES[idiom], "old-flag"))]


@pytest.mark.parametrize(
    ("files", "what", "why"),
    [
        ({"a.yaml": "x: 1\ncommand: [vllm, serve, --port\n"}, "a.yaml:2", "not valid YAML"),
        ({"a.sh": "x\nvllm serve m --port 1; y=(\n"}, "a.sh:2", "can't parse the shell"),
        ({"m.yaml": "max-model-len: 1\n]"}, "m.yaml:2", "not valid YAML"),
        ({"a.sh": b"vllm serve m\0"}, "a.sh:1", "NUL byte"),
        ({"a.py": 'run(["vllm", "serve", "--port", "1"]'}, "a.py", "can't parse it"),
        ({"a.js": "//\n" + "run('vllm serve --port 1')\n" * 3}, "a.js:2", "(lines 2, 3, 4)"),
        ({"a.yaml": "image: vllm/vllm-openai\nargs: [$(A)]"}, "1 launch argument in a.yaml", "A"),
        (
            {
                "Dockerfile": "FROM vllm\nENV A=x\n"
                + "ENV B=$A A=$A$A\n" * 15
                + "ENV B=$A\n" * 99
                + "CMD --port"
            },
            "Dockerfile:76",
            "expand to over",
        ),
        ({"a.yaml": f"- {APPEND % (0, '--other')}"}, "1 flag in a.yaml", "--other (line 1)"),
        (
            {"a.yaml": "- {op: replace, path: /vllm/args/3, value: half}\n"},
            "a.yaml:1",
            "apart from its flag",
        ),
        ({"a.sh": "vllm serve m \\\n# --port 1 \\\n --dtype x"}, "a.sh:3", "joins these flags"),
        ({"a.sh": "helm install vllm --set a.extraArgs={--port,1}"}, "a.sh:1", "form not read"),
        ({"a.tf": 'image = "vllm/vllm-openai:v1"\nargs = ["--port"]'}, "a.tf:1", "form not read"),
        ({"a.sh": "vllm serve --config $C"}, "a.sh:1", "options file ${C} was not found"),
        ({"a.sh": "vllm serve --config m.yml", "m.yml": "a: 1\n]"}, "m.yml:2", "not valid YAML"),
        ({"a.sh": "vllm serve m --dtype $(x) $MORE"}, "2 launch arguments in a.sh", "${MORE}"),
    ],
)
def test_what_could_not_be_read_is_listed(scan, files, what, why):
    report = scan({**files, "good.sh": "vllm serve m --old-flag 1"})
    assert places(report) == [("unknown-flag", "good.sh", 1)]
    assert [item for item in report.unchecked if item.what == what and why in item.why]


def test_a_secret_beside_a_run_time_value_is_not_shown(scan):
    report = scan({"a.sh": "vllm serve m --host hunter2$X"})
    assert [item.why for item in report.unchecked] == ["known only at run time: ${X} (line 1)"]


def test_files_without_a_launch_cost_no_request(scan, index):
    files = {"a.sh": "pip install vllm", "a.yaml": "a: [", "b.yaml": "args: [--fix] # vllm"}
    report = scan(files)
    assert (report.findings, report.unchecked, list(index.requests)) == ((), (), [])


def test_a_package_that_has_no_reader_is_listed_as_not_checked(scan, index):
    report = scan({"a.sh": "vllm serve m --old-flag 1"}, engine="lmdeploy")
    assert (report.findings, list(index.requests)) == ((), [])
    assert [item.what for item in report.unchecked] == ["the launch options of lmdeploy"]
