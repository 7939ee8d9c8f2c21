# For RHEL 9 and its rebuilds, with the repositories CRB and EPEL. `rpmbuild -tb` finds this file in
# the tarball. fabtopo-mpi is left out, since each MPI of those systems has a prefix of its own.

# --with unity is configure's --enable-unity.
%bcond_with unity

# The licences of the header-only libraries whose code the programs contain.
%{!?header_notices: %global header_notices %{_datadir}/licenses/cli11*/* %{_datadir}/licenses/json*/*}
# Nothing links with the modules.
%global __provides_exclude_from ^%{_libdir}/(libfabric|fabtopo-helper)/

Name:           fabtopo
Version:        0.3.0
Release:        1%{?dist}
Summary:        Map of accelerators and the NICs that should carry their memory
# The owner has not yet chosen a licence, and this file grants none.
License:        LicenseRef-not-yet-chosen
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  diffutils
BuildRequires:  gcc-c++ >= 11
BuildRequires:  make
BuildRequires:  pkgconfig(CLI11) >= 2
BuildRequires:  pkgconfig(fmt) >= 8.1
BuildRequires:  pkgconfig(hwloc) >= 2.4
BuildRequires:  pkgconfig(libfabric) >= 1.15
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(nlohmann_json) >= 3.9
BuildRequires:  pkgconfig(pugixml)
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}
Suggests:       graphviz

%description
fabtopo finds a machine's GPUs and other accelerators, and gives each one its
rails: the NICs that should carry its memory. This package has the command,
which prints and explains that map, checks the machine's health, and starts
programs on the right CPUs and NICs.

%package libs
Summary:        Library and libfabric provider of fabtopo

%description libs
The shared library of fabtopo, its helper program, and the provider and hook
for libfabric. Those two act only in programs that ask for them.

%package devel
Summary:        Development files of fabtopo
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}
Requires:       pkgconfig(libfabric) >= 1.15

%description devel
The C and C++ headers of fabtopo, its files for pkg-config and CMake, and the
examples.

%prep
%setup -q

%build
# Libtool would otherwise write /usr/lib64 into the modules as a run path.
export LT_SYS_LIBRARY_PATH=%{_libdir}:
%configure --docdir=%{_docdir}/%{name} --disable-tests --without-mpi %{?with_unity:--enable-unity}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
mkdir -p %{buildroot}%{_datadir}/licenses/%{name}-libs
for notice in %{header_notices}; do
    [ -f "$notice" ] || continue
    library=$(basename "$(dirname "$notice")")
    install -m 644 "$notice" "%{buildroot}%{_datadir}/licenses/%{name}-libs/$library.${notice##*/}"
done

%check
# The whole suite takes longer to compile than the product. A recording goes through the helper.
./fabtopo map --json -i test/data/server.hwloc2.xml | diff test/golden/map.json -

%files
%{_bindir}/fabtopo
%dir %{_docdir}/%{name}
%{_docdir}/%{name}/*.md
%{_docdir}/%{name}/*.svg
%{_mandir}/man1/*
%{_mandir}/man7/*

%files libs
%license %{_datadir}/licenses/%{name}-libs
%{_libdir}/fabtopo-helper/
%dir %{_libdir}/libfabric
%{_libdir}/libfabric/libfabtopo*-fi.so
%{_libdir}/libfabtopo.so.1*

%files devel
%dir %{_docdir}/%{name}
%{_docdir}/%{name}/examples/
%{_includedir}/fabtopo/
%dir %{_libdir}/cmake
%{_libdir}/cmake/fabtopo/
%{_libdir}/libfabtopo.so
%{_libdir}/pkgconfig/fabtopo.pc
%{_mandir}/man3/*

%changelog
* Sat Jan 02 2027 fabtopo maintainers - 0.3.0-1
- New release. CHANGELOG.md has the upgrade steps.

* Tue Dec 29 2026 fabtopo maintainers - 0.2.0-1
- First package.
