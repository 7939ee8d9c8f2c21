/* Opening and closing one rail. */
#include "engine.h"

#include <stdio.h>
#include <stdlib.h>

#include <rdma/fi_endpoint.h>

struct fabtopo_domain domain_of(const struct rail* rail) {
    return (struct fabtopo_domain){.size = sizeof(struct fabtopo_domain),
                                   .domain = rail->domain,
                                   .info = rail->info,
                                   .endpoint = rail->endpoint};
}

const char* open_endpoint(struct side* side, const struct fabtopo_nic* nic, int hmem) {
    struct rail* rail = &side->rails[nic->id];
    struct fi_info* hints = fi_allocinfo();
    if (hints == NULL) return "out of memory";
    hints->caps = FI_MSG | FI_RMA | (hmem ? FI_HMEM : 0);
    hints->mode = FI_CONTEXT;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | FI_MR_HMEM;
    /* efa takes a dma-buf only under 1.20, which the default is not with older headers. */
    int status = fabtopo_getinfo(side->topology, nic, FI_VERSION(1, 20), hints, &rail->info);
    fi_freeinfo(hints);

    /* opx picks its card by a variable, as the endpoint is enabled. */
    const char* variable = NULL;
    const char* value = NULL;
    if (status == 0) status = fabtopo_nic_selector(side->topology, nic, &variable, &value);
    if (status != 0) return fabtopo_last_error();
    if (variable != NULL && setenv(variable, value, 1) != 0) return "out of memory";

    struct fi_av_attr av = {.type = FI_AV_TABLE};
    struct fi_cq_attr cq = {.format = FI_CQ_FORMAT_CONTEXT};
    status = fi_fabric(rail->info->fabric_attr, &rail->fabric, NULL);
    if (status == 0) status = fi_domain(rail->fabric, rail->info, &rail->domain, NULL);
    if (status == 0) status = fi_av_open(rail->domain, &av, &rail->av, NULL);
    if (status == 0) status = fi_cq_open(rail->domain, &cq, &rail->cq, NULL);
    if (status == 0) status = fi_endpoint(rail->domain, rail->info, &rail->endpoint, NULL);
    if (status == 0) status = fi_ep_bind(rail->endpoint, &rail->av->fid, 0);
    if (status == 0) status = fi_ep_bind(rail->endpoint, &rail->cq->fid, FI_TRANSMIT | FI_RECV);
    if (status == 0) status = fi_enable(rail->endpoint);
    return status == 0 ? NULL : fi_strerror(-status);
}

void close_rail(struct side* side, size_t id) {
    struct rail* rail = &side->rails[id];
    const struct fabtopo_nic* nic = fabtopo_nic_at(side->topology, id);
    /* Under FI_MR_ENDPOINT a region must close before its endpoint. */
    if (side->registration != NULL)
        check(side, "dropping a rail", fabtopo_registration_drop(side->registration, nic));
    fid_t objects[] = {(fid_t)rail->endpoint, (fid_t)rail->cq, (fid_t)rail->av, (fid_t)rail->domain,
                       (fid_t)rail->fabric};
    for (size_t i = 0; i < sizeof objects / sizeof(fid_t); i++) {
        const int status = objects[i] != NULL ? fi_close(objects[i]) : 0;
        if (status != 0) say(side, "fi_close", fi_strerror(-status));
    }
    fi_freeinfo(rail->info);

    size_t lost = 0;
    for (size_t i = 0; i < WINDOW; i++) {
        if (rail->writes[i].serial != 0)
            side->todo[side->todo_count + lost++] = rail->writes[i].piece;
    }
    side->todo_count += lost;
    if (lost != 0) printf("writer: %zu writes on %s are repeated\n", lost, nic->name);
    *rail = (struct rail){.faulty = rail->faulty};
}

void open_rail(struct side* side, size_t id) {
    struct rail* rail = &side->rails[id];
    if (rail->info != NULL || rail->faulty || !side->up[id]) return;
    const struct fabtopo_nic* nic = fabtopo_nic_at(side->topology, id);
    const char* failure = open_endpoint(side, nic, side->device != NULL);
    if (failure == NULL) {
        const struct fabtopo_domain domain = domain_of(rail);
        const int status = side->registration != NULL
                               ? fabtopo_registration_add(side->registration, nic, &domain, 1)
                               : fabtopo_register(side->topology, &side->buffer, &domain, NULL,
                                                  &side->registration);
        if (status != 0) failure = fabtopo_last_error();
    }
    rail->serial = ++side->serials;
    if (failure == NULL) return;
    say(side, nic->name, failure);
    close_rail(side, id);
    rail->faulty = side->changed = 1;
}

void fail_rail(struct side* side, size_t id, int code) {
    say(side, fabtopo_nic_at(side->topology, id)->name, fi_strerror(code));
    close_rail(side, id);
    side->changed = 1;
}
