// Keeps libjpeg-turbo out of the environment while it decodes for us.
//
// It calls getenv for every image, and before glibc 2.41 that crashes if another of the host's threads is
// in setenv. It has no switch for this, so its import of getenv is pointed here.
#define _GNU_SOURCE
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jpeg_patches.h"

// The host may use the same libjpeg on its own threads, and finds it unchanged there.
static _Thread_local bool hidden;
static atomic_bool was_hidden;

void image_hide_environment(bool hide) { hidden = hide; }

bool image_environment_was_hidden(void) { return was_hidden; }

// secure_getenv is getenv to all but a setuid program. Were libjpeg linked into this library, getenv
// itself would lead back here.
static char *getenv_unless_hidden(const char *name) {
  if (!hidden) return secure_getenv(name);
  if (!was_hidden) was_hidden = true;
  return NULL;
}

// These relocations fill a slot with a function's address and nothing else. Any other kind is left alone.
static bool is_function_slot(const Elf64_Rela *import) {
  unsigned type = ELF64_R_TYPE(import->r_info);
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
  return false;
#endif
}

// Returns the library's segment of a type that holds an address or, with 0, its first one.
static const Elf64_Phdr *segment(const struct dl_phdr_info *library, Elf64_Word type, uintptr_t address) {
  for (const Elf64_Phdr *s = library->dlpi_phdr; s < library->dlpi_phdr + library->dlpi_phnum; s++)
    if (s->p_type == type && (!address || address - library->dlpi_addr - s->p_vaddr < s->p_memsz)) return s;
  return NULL;
}

// Returns an entry of the dynamic section, or 0.
static uintptr_t entry(const struct dl_phdr_info *library, Elf64_Sxword tag) {
  const Elf64_Phdr *dynamic = segment(library, PT_DYNAMIC, 0);
  if (!dynamic) return 0;
  for (const Elf64_Dyn *d = (void *)(library->dlpi_addr + dynamic->p_vaddr); d->d_tag != DT_NULL; d++)
    if (d->d_tag == tag) return d->d_un.d_val;
  return 0;
}

// Some loaders have added the library's address to such an entry, and some have not.
static const void *table(const struct dl_phdr_info *library, Elf64_Sxword tag) {
  uintptr_t at = entry(library, tag);
  return (void *)(at < library->dlpi_addr ? at + library->dlpi_addr : at);
}

static void redirect(const struct dl_phdr_info *library, uintptr_t slot) {
  uintptr_t size = sysconf(_SC_PAGESIZE), page = slot / size * size;
  bool read_only = segment(library, PT_GNU_RELRO, page + size - 1); // The loader protects no partial last page.
  const Elf64_Phdr *holder = segment(library, PT_LOAD, slot);
  if (!holder || !(holder->p_flags & PF_W)) return;
  if (read_only && mprotect((void *)page, size, PROT_READ | PROT_WRITE)) return;
  __atomic_store_n((uintptr_t *)slot, (uintptr_t)getenv_unless_hidden, __ATOMIC_RELEASE);
  if (read_only) mprotect((void *)page, size, PROT_READ);
}

static void redirect_imports(const struct dl_phdr_info *library, Elf64_Sxword list, Elf64_Sxword bytes) {
  const Elf64_Rela *imports = table(library, list);
  const Elf64_Sym *symbols = table(library, DT_SYMTAB);
  const char *names = table(library, DT_STRTAB);
  for (size_t i = 0, count = entry(library, bytes) / sizeof *imports; i < count; i++)
    if (is_function_slot(&imports[i]) && !strcmp(names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name, "getenv"))
      redirect(library, library->dlpi_addr + imports[i].r_offset);
}

static int visit(struct dl_phdr_info *library, size_t size, void *function) {
  if (!segment(library, PT_LOAD, (uintptr_t)function)) return 0;
  redirect_imports(library, DT_JMPREL, DT_PLTRELSZ);
  redirect_imports(library, DT_RELA, DT_RELASZ); // Where a build with -fno-plt has it.
  return 1;
}

__attribute__((constructor)) static void take_over_getenv(void) {
  struct jpeg_error_mgr errors;
  void *in_libjpeg = (void *)jpeg_std_error(&errors)->error_exit;
  dl_iterate_phdr(visit, in_libjpeg);
}
