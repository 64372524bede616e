#!/bin/sh
# Cross-compiles silt and its unit tests into a folder, against Debian's libraries for arm64.
# FOLDER/emulated then runs the program under qemu.
set -eu

mkdir -p "$1"
folder=$(realpath "$1")
root=$folder/root

if [ ! -e "$root/ready" ]; then
    libraries="libc6-dev libsnappy-dev libzstd-dev liblz4-dev libdeflate-dev zlib1g-dev
        libbrotli-dev liblzma-dev libbz2-dev libxxhash-dev libpcre2-dev libutf8proc-dev libmd-dev
        libedit-dev libexpat1-dev libcurl4-openssl-dev libssl-dev librdkafka-dev libcmocka-dev"
    rm -rf "$root"
    # shellcheck disable=SC2086  # One word per package.
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$(echo $libraries)" \
        bookworm "$root"
    find "$root" -lname '/*' | while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
    touch "$root/ready"
fi

PKG_CONFIG_SYSROOT_DIR=$root \
PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig \
    cmake -S . -B "$folder" -G Ninja -DSILT_TESTS=ON -DSILT_STATIC=OFF \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$root" \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$root"
cmake --build "$folder"

printf '#!/bin/sh\nexec %s -L "%s" "%s/silt" "$@"\n' "$(command -v qemu-aarch64)" "$root" "$folder" \
    >"$folder/emulated"
chmod +x "$folder/emulated"
