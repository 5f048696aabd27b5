<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 1,024 hosts on one switch that never blocks. A message crosses two links,
     so this is the model's machine with alpha = 1 us and beta = 0.1 ns a byte. -->
<platform version="4.1">
  <cluster id="flat" prefix="host" suffix="" radical="0-1023" speed="1Gf"
           bw="10GBps" lat="500ns" sharing_policy="SPLITDUPLEX"
           loopback_bw="50GBps" loopback_lat="200ns"/>
</platform>
