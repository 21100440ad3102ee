name: envaudit check
description: Fail the job unless an environment computes what envaudit.lock says it does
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
runs:
  using: composite
  steps:
    # In an environment of its own, so that the audited one stays as it is.
    - uses: actions/setup-python@v5
      id: tool
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        TOOL_PYTHON: ${{ steps.tool.outputs.python-path }}
        TARGET: ${{ inputs.python }}
        LOCK: ${{ inputs.lock }}
        POLICY: ${{ inputs.policy }}
        DEVICE: ${{ inputs.device }}
      run: |
        tool="$(mktemp -d "$RUNNER_TEMP/envaudit.XXXXXX")"
        "$TOOL_PYTHON" -m venv "$tool"
        scripts="$tool/bin"
        [ -d "$scripts" ] || scripts="$tool/Scripts"
        "$scripts/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
        "$scripts/envaudit" check --python "$TARGET" --lock "$LOCK" ${POLICY:+--policy "$POLICY"} ${DEVICE:+--device "$DEVICE"}
