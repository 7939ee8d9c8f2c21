<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x5" complete_nodeset="0x5" allowed_cpuset="0x3" allowed_nodeset="0x5">
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" local_memory="1048576"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-1f]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[11-1f]" pci_busid="0000:10:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015385">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[12-1f]" pci_busid="0000:11:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015385">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[1a-1a]" pci_busid="0000:12:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015385">
              <object type="PCIDev" pci_busid="0000:1a:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015385"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[1b-1b]" pci_busid="0000:12:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.507692">
              <object type="PCIDev" pci_busid="0000:1b:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="OSDev" name="ib0" osdev_type="2">
                  <info name="Port" value="1"/>
                </object>
                <object type="OSDev" name="mlx5_0" osdev_type="3">
                  <info name="Port1State" value="4"/>
                  <info name="Port1GID0" value="fe80:0000:0000:0001:0000:0000:0000:0001"/>
                </object>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[1c-1c]" pci_busid="0000:12:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="31.507692">
              <object type="PCIDev" pci_busid="0000:1c:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="OSDev" name="mlx5_1" osdev_type="3">
                  <info name="Port1State" value="1"/>
                </object>
              </object>
            </object>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0000:10:02.0" pci_type="0300 [1002:515e] [0000:0000] 00" pci_link_speed="0.000000"/>
        <object type="PCIDev" pci_busid="0000:10:03.0" pci_type="0200 [8086:1521] [0000:0000] 00" pci_link_speed="1.000000">
          <object type="OSDev" name="eno1" osdev_type="2"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x4" complete_nodeset="0x4">
      <object type="NUMANode" os_index="2" cpuset="0x2" complete_cpuset="0x2" nodeset="0x4" complete_nodeset="0x4" local_memory="1048576"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x4" complete_nodeset="0x4"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[90-9f]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[9a-9a]" pci_busid="0000:90:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015385">
          <object type="PCIDev" pci_busid="0000:9a:00.0" pci_type="1200 [1002:74a1] [0000:0000] 00" pci_link_speed="63.015385">
            <object type="OSDev" name="card1" osdev_type="1"/>
            <object type="OSDev" name="rsmi0" osdev_type="1"/>
            <object type="OSDev" name="rsmi1" osdev_type="1"/>
          </object>
        </object>
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[9b-9b]" pci_busid="0000:90:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015385">
          <object type="PCIDev" pci_busid="0000:9b:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015385">
            <object type="OSDev" name="mlx4_0" osdev_type="3">
              <info name="Port1State" value="4"/>
              <info name="Port2State" value="4"/>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2 type="NUMANode" nbobjs="2" kind="5" name="NUMALatency" indexing="os">
    <indexes length="4">0 2 </indexes>
    <u64values length="12">10 32 32 10 </u64values>
  </distances2>
</topology>
