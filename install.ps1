<#
.SYNOPSIS
Installs wakeline with uv, else pipx, else into a virtual environment of its own, and runs
`wakeline setup` with the other options.

.EXAMPLE
.\install.ps1 [CHECKOUT | GIT_URL] [--version TAG] [--no-setup] [SETUP_OPTION...]
#>
$ErrorActionPreference = 'Stop'

function Test-Program($Name) { [bool](Get-Command $Name -ErrorAction Ignore) }

function Invoke-Checked {
    $program, $rest = $args
    & $program @($rest)
    if ($LASTEXITCODE) { throw "$program failed with exit code $LASTEXITCODE." }
}

$source, $tag, $setup, $options = $PSScriptRoot, '', $true, @()
for ($i = 0; $i -lt $args.Count; $i++) {
    $word = [string]$args[$i]
    if ($word -match '^--?version$') {
        if (++$i -ge $args.Count) { throw '--version needs a tag.' }
        $tag = [string]$args[$i]
    }
    elseif ($word -match '^--version=(.+)') { $tag = $Matches[1] }
    elseif ($word -eq '--no-setup') { $setup = $false }
    elseif (($i -eq 0 -and -not $word.StartsWith('-')) -or $word -match '://|^git@.+:') { $source = $word }
    else { $options += $word }
}

if ($source -match '://') { $source = 'git+' + ($source -replace '^git\+') }
elseif ($source -match '^([\w.-]+@[\w.-]+):(.+)') { $source = "git+ssh://$($Matches[1])/$($Matches[2])" }
elseif ($source -and (Test-Path -LiteralPath (Join-Path $source 'src/wakeline/__init__.py'))) {
    $source = (Resolve-Path -LiteralPath $source).ProviderPath
    if ($tag) { $source = 'git+' + [Uri]::new($source, [UriKind]::Absolute).AbsoluteUri }
}
else { throw "'$source' is not a checkout of wakeline. Name one, or a git URL." }
if ($tag) { $source += "@$tag" }

if (Test-Program uv) {
    Invoke-Checked uv tool install --force --reinstall-package wakeline $source
    $bin = Invoke-Checked uv tool dir --bin
}
elseif (Test-Program pipx) {
    Invoke-Checked pipx install --force $source
    $bin = Invoke-Checked pipx environment --value PIPX_BIN_DIR
}
else {
    $python = 'py', 'python' | Where-Object {
        if (Test-Program $_) {
            & $_ -c 'import sys; sys.exit(sys.version_info < (3, 11))' | Out-Null
            $LASTEXITCODE -eq 0
        }
    } | Select-Object -First 1
    if (-not $python) { throw 'wakeline needs Python 3.11 or later, or uv. Install one of them.' }
    $venv = Join-Path $env:LOCALAPPDATA 'Programs/wakeline'
    $bin = Join-Path $venv 'Scripts'
    Invoke-Checked $python '-m' venv $venv
    $pip = (Join-Path $bin 'python'), '-m', 'pip', 'install', '--quiet', '--disable-pip-version-check'
    if (Test-Path -LiteralPath (Join-Path $bin 'wakeline.exe')) {
        Invoke-Checked @pip --force-reinstall --no-deps $source
    }
    Invoke-Checked @pip $source
}

$wakeline = Join-Path $bin 'wakeline'
Invoke-Checked $wakeline --version
if (-not (Test-Program wakeline)) { Write-Warning "Add $bin to your PATH, so that agents find wakeline." }
if ($setup) {
    & $wakeline setup @options
    exit $LASTEXITCODE
}
