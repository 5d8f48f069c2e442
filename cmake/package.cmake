# What cpack makes: a .deb for /usr, and a tarball that runs wherever it is unpacked.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "covey developers")
set(CPACK_PACKAGE_VENDOR "covey developers")
string(TOLOWER covey-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
# Whatever the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "covey tunes small neural networks on CPU cores or an NVIDIA GPU. This package
has the programs, the libraries for C and C++ with their headers, and the manual.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# What is opened at run time, and only when it is needed, is no dependency.
set(optional "")
if(COVEY_HAS_CUDA)
  set(major ${CUDAToolkit_VERSION_MAJOR})
  list(APPEND optional libcuda1 libcublas-${major}-${CUDAToolkit_VERSION_MINOR}
                       libcudnn9-cuda-${major})
endif()
if(COVEY_MPI_NAME MATCHES "mpich")
  list(APPEND optional mpich)
elseif(COVEY_HAS_MPI)
  list(APPEND optional openmpi-bin)
endif()
list(JOIN optional ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

include(CPack)
