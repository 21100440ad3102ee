name: envaudit
description: Check an environment against envaudit.lock, or try the upgrade in a pull request
inputs:
  python:
    description: The interpreter or environment folder to check
    default: python
  lock:
    description: The lock file
    default: envaudit.lock
  policy:
    description: The policy file, if it is not envaudit.yaml
    default: ""
  device:
    description: Check only this type of device, such as cpu on a runner without a GPU
    default: ""
  try:
    description: In place of the check, run your code with this file as the base branch has it, such as uv.lock
    default: ""
  workload:
    description: What try runs, such as "-m pytest", if not the workloads of the policy
    default: ""
runs:
  using: composite
  steps:
    # In an environment of its own, so that the audited one stays as it is.
    - uses: actions/setup-python@v7
      id: tool
      with:
        python-version: "3.15"
        update-environment: false
    - shell: bash
      id: install
      env:
        TOOL_PYTHON: ${{ steps.tool.outputs.python-path }}
      run: |
        # Off GitHub's own runners, that Python does not find its shared library by itself.
        library="$(dirname "$TOOL_PYTHON")/../lib"
        export LD_LIBRARY_PATH="$library${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        tool="$(mktemp -d "$RUNNER_TEMP/envaudit.XXXXXX")"
        "$TOOL_PYTHON" -m venv "$tool"
        scripts="$tool/bin"
        [ -d "$scripts" ] || scripts="$tool/Scripts"
        "$scripts/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
        printf 'scripts=%s\nlibrary=%s\n' "$scripts" "$library" >> "$GITHUB_OUTPUT"
    - shell: bash
      env:
        SCRIPTS: ${{ steps.install.outputs.scripts }}
        LIBRARY: ${{ steps.install.outputs.library }}
        TARGET: ${{ inputs.python }}
        LOCK: ${{ inputs.lock }}
        POLICY: ${{ inputs.policy }}
        DEVICE: ${{ inputs.device }}
        TRY: ${{ inputs.try }}
        WORKLOAD: ${{ inputs.workload }}
        BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        # The audited environment gets the job's own library path back.
        envaudit() {
          JOBS_PATH="$LD_LIBRARY_PATH" LD_LIBRARY_PATH="$LIBRARY" "$SCRIPTS/python" -P -c '
        import os, sys, envaudit.cli
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("JOBS_PATH")
        sys.exit(envaudit.cli.main())' "$@"
        }
        options=(--python "$TARGET" ${POLICY:+--policy "$POLICY"})
        if [ -z "$TRY" ]; then
          envaudit check "${options[@]}" --lock "$LOCK" ${DEVICE:+--device "$DEVICE"}
          exit
        fi
        [ -n "$BASE" ] || { echo "not a pull request, so there is nothing to try"; exit; }
        git cat-file -e "$BASE" 2>/dev/null || git fetch --quiet --depth=1 origin "$BASE"
        # The whole of the base branch, since a requirements file may include others.
        base="$(mktemp -d "$RUNNER_TEMP/base.XXXXXX")"
        GIT_INDEX_FILE="$base/.index" git --work-tree="$base" checkout --quiet "$BASE" -- .
        [ -f "$base/$TRY" ] || { echo "the base branch has no $TRY to compare with"; exit; }
        eval "workload=($WORKLOAD)"
        envaudit try --yes --from "$base/$TRY" "${options[@]}" -- "${workload[@]}"
