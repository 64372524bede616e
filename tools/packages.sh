#!/bin/sh
# Finds the system packages that a job lacks.
#
#   tools/packages.sh check JOB     names them, and fails if there are any
#   tools/packages.sh install JOB   installs them on Debian and Ubuntu; else as check
#
# A JOB is build, test, lint, interop, stores, fuzz or arm64.
set -eu

missing=

program() { command -v "$1" >/dev/null || missing="$missing $2"; }
library() { pkg-config --exists "$1" 2>/dev/null || missing="$missing $2"; }
header() { echo "#include <$1>" | cc -E - >/dev/null 2>&1 || missing="$missing $2"; }

find_missing() {
    missing=
    program cc build-essential
    program make make
    program cmake cmake
    program ninja ninja-build
    program pkg-config pkg-config
    library snappy libsnappy-dev
    library libzstd libzstd-dev
    library liblz4 liblz4-dev
    library libdeflate libdeflate-dev
    library zlib zlib1g-dev
    library libbrotlidec libbrotli-dev
    library liblzma liblzma-dev
    header bzlib.h libbz2-dev
    library libxxhash libxxhash-dev
    library libpcre2-8 libpcre2-dev
    library libutf8proc libutf8proc-dev
    library libmd libmd-dev
    library libedit libedit-dev
    library expat libexpat1-dev
    library libcurl libcurl4-openssl-dev
    library libcrypto libssl-dev
    library rdkafka librdkafka-dev
    [ "$1" != build ] || return 0

    library cmocka libcmocka-dev
    [ -e "${TZDIR:-/usr/share/zoneinfo}/Europe/Paris" ] || missing="$missing tzdata"
    python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
    python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' \
        2>/dev/null || missing="$missing python3-dev"
    [ "$1" != test ] || return 0

    if [ "$1" = interop ]; then
        program java default-jre-headless
        program mvn maven
        program openssl openssl
        return 0
    fi

    if [ "$1" = stores ]; then
        program npm npm
        program openssl openssl
        return 0
    fi

    if [ "$1" = fuzz ]; then
        program clang clang
        program llvm-symbolizer llvm
        [ -d "$(clang -print-runtime-dir 2>/dev/null)" ] || missing="$missing libclang-rt-dev"
        return 0
    fi

    if [ "$1" = arm64 ]; then
        program aarch64-linux-gnu-gcc crossbuild-essential-arm64
        program qemu-aarch64 qemu-user
        program mmdebstrap mmdebstrap
        return 0
    fi

    program clang-format clang-format
    program clang-tidy clang-tidy
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

find_missing "$2"
if [ -n "$missing" ] && [ "$1" = install ] && command -v apt-get >/dev/null; then
    echo "Installing$missing"
    # One unreachable source need not stop the packages from coming.
    as_root apt-get update -qq || true
    # shellcheck disable=SC2086  # One word per package.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
    find_missing "$2"
fi
if [ -n "$missing" ]; then
    echo "These packages are missing, by their names on Debian and Ubuntu:$missing" >&2
    echo "There, 'make demo' and 'make test' install them." >&2
    exit 1
fi
