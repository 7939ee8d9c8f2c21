<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
  <object type="Machine" os_index="0" gp_index="1" cpuset="0xf" complete_cpuset="0xf" allowed_cpuset="0xf" nodeset="0x3" complete_nodeset="0x3" allowed_nodeset="0x3">
    <object type="Group" gp_index="2" kind="1001" subkind="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
      <object type="MemCache" gp_index="3" depth="1" cache_size="1024" cache_type="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
        <object type="NUMANode" os_index="0" gp_index="4" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="L2Cache" gp_index="5" depth="2" cache_size="1024" cache_type="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="0" gp_index="6" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="1" gp_index="7" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="Bridge" gp_index="8" bridge_type="0-1" depth="0" bridge_pci="0000:[10-10]">
        <object type="PCIDev" gp_index="9" pci_busid="0000:10:01.0" pci_type="0302 [10de:2330] [0000:0000] a1">
          <object type="OSDev" gp_index="10" name="nvml0" osdev_type="1"/>
        </object>
        <object type="PCIDev" gp_index="11" pci_busid="0000:10:02.0" pci_type="0680 [10de:22a3] [0000:0000] a1"/>
      </object>
    </object>
    <object type="Package" os_index="1" gp_index="12" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" gp_index="13" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="Core" os_index="0" gp_index="14" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="2" gp_index="15" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="3" gp_index="16" cpuset="0x8" complete_cpuset="0x8" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="PCIDev" gp_index="17" pci_busid="0000:90:00.0" pci_type="0302 [10de:2330] [0000:0000] a1">
        <object type="OSDev" gp_index="18" name="nvml1" osdev_type="1"/>
      </object>
      <object type="Misc" gp_index="19" name="a note"/>
    </object>
  </object>
  <distances2 type="NUMANode" nbobjs="2" kind="5" name="NUMALatency" indexing="os">
    <indexes length="4">0 1 </indexes>
    <u64values length="12">10 21 21 10 </u64values>
  </distances2>
  <distances2hetero nbobjs="3" kind="25" name="NVLinkBandwidth">
    <indexes length="28">OSDev:10 OSDev:18 PCIDev:11 </indexes>
    <u64values length="34">0 0 25000 0 0 25000 25000 25000 0 </u64values>
  </distances2hetero>
</topology>
