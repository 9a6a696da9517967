/* Scalar fp32 additions in registers, as fast as the core starts them. */
#define ROUNDS 300000000L

int main(void)
{
	__asm__ volatile(".irp n,0,1,2,3,4,5,6\nxorps %xmm\\n, %xmm\\n\n.endr");
	for (long i = 0; i < ROUNDS; i++)
		__asm__ volatile(".irp n,1,2,3,4,5,6\naddss %%xmm0, %%xmm\\n\n.endr"
				 :
				 :
				 : "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6");
	return 0;
}
