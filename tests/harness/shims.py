"""The `.cmd` files that npm 10 writes for a package's commands."""

_START = r"""@ECHO off
GOTO start
:find_dp0
SET dp0=%~dp0
EXIT /b
:start
SETLOCAL
CALL :find_dp0
"""


def for_program(path):
    return _START + f'"%dp0%\\{path}"   %*\n'


def for_script(interpreter, path):
    return _START + (
        rf"""
IF EXIST "%dp0%\{interpreter}.exe" (
  SET "_prog=%dp0%\{interpreter}.exe"
) ELSE (
  SET "_prog={interpreter}"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\{path}" %*
"""
    )
