# shellcheck shell=bash
# The licences of what the tarball and the wheel bundle. Their scripts source this file.

if ! command -v dpkg-query >/dev/null; then
  echo "The libraries' licences come from Debian's packages: run this on Debian or Ubuntu." >&2
  exit 1
fi

# dpkg may know a file under /lib or under /usr/lib.
package_of() {
  { dpkg-query --search "$1" || dpkg-query --search "${1#/usr}"; } 2>/dev/null | sed -n '1s/: .*//p' || {
    echo "$1 belongs to no package, so its licence is unknown." >&2
    return 1
  }
}

# usage: copy_licences NEW-FOLDER LINK..., with the links to libraries that bundle.sh has made
copy_licences() {
  local folder=$1 library package packages
  # These are only headers, and so inside the program.
  packages=(cppzmq-dev libmsgpack-cxx-dev libcli11-dev nlohmann-json3-dev opencl-clhpp-headers)
  packages+=("$(package_of /usr/include/boost/random/detail/sobol_table.hpp)")
  for library in "${@:2}"; do packages+=("$(package_of "$(readlink "$library")")"); done

  mkdir "$folder"
  for package in "${packages[@]%:*}"; do
    cp "/usr/share/doc/$package/copyright" "$folder/$package"
  done
  cp -rL /usr/share/common-licenses "$folder"
  {
    echo "Each file here is the licence of a package that is bundled or compiled in, unchanged."
    echo "Where one refers to /usr/share/common-licenses, see common-licenses."
    echo "These commands fetch the packages' sources:"
    dpkg-query --show --showformat='  apt-get source ${source:Package}=${source:Version}\n' \
      "${packages[@]}" | sort -u
  } >"$folder/README"
}
